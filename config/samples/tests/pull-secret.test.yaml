files: [../pull-secret.yaml]
cases:
  - name: the Secret is copied and used
    given:
      - apiVersion: v1
        kind: Namespace
        metadata:
          name: shop
          labels: {tenant: "true"}
      - apiVersion: v1
        kind: Secret
        metadata: {name: registry, namespace: platform}
        type: kubernetes.io/dockerconfigjson
        data: {.dockerconfigjson: e30=}
    objects:
      - {kind: Secret, metadata: {name: registry, namespace: shop}}
      - {kind: ServiceAccount, imagePullSecrets: [{name: registry}]}
  - name: a missing source is a failure
    given:
      - apiVersion: v1
        kind: Namespace
        metadata:
          name: shop
          labels: {tenant: "true"}
    problems: [RenderFailed]
