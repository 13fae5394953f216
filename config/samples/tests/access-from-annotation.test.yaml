files: [../access-from-annotation.yaml]
cases:
  - name: each group may edit
    given:
      - apiVersion: v1
        kind: Namespace
        metadata:
          name: shop
          labels: {tenant: "true"}
          annotations: {example.com/editors: "shop-devs, shop-ops"}
    objects:
      - {kind: RoleBinding, subjects: [{name: shop-devs}, {name: shop-ops}]}
  - name: a system group is dropped
    given:
      - apiVersion: v1
        kind: Namespace
        metadata:
          name: shop
          labels: {tenant: "true"}
          annotations: {example.com/editors: "system:authenticated, shop-devs"}
    objects:
      - {subjects: [{name: shop-devs}]}
    absent:
      - {subjects: [{name: "system:authenticated"}]}
    problems: [InvalidParameter]
  - name: with no annotation there is no binding
    given:
      - apiVersion: v1
        kind: Namespace
        metadata:
          name: shop
          labels: {tenant: "true"}
    absent:
      - {kind: RoleBinding}
