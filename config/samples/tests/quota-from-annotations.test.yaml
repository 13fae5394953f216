files: [../quota-from-annotations.yaml]
cases:
  - name: a tenant that asks for nothing is small
    given:
      - apiVersion: v1
        kind: Namespace
        metadata:
          name: shop
          labels: {tenant: "true"}
    objects:
      - {kind: ResourceQuota, spec: {hard: {requests.cpu: 2, requests.memory: 4Gi, pods: 50}}}
  - name: a large tenant is clamped
    given:
      - apiVersion: v1
        kind: Namespace
        metadata:
          name: shop
          labels: {tenant: "true"}
          annotations: {example.com/size: large, example.com/cpu: "9000"}
    objects:
      - {kind: ResourceQuota, spec: {hard: {requests.cpu: 32, requests.memory: 64Gi}}}
    problems: [InvalidParameter]
  - name: other namespaces get nothing
    given:
      - apiVersion: v1
        kind: Namespace
        metadata:
          name: lab
    absent:
      - {kind: ResourceQuota}
