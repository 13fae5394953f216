files: [../copy-secret.yaml]
cases:
  - name: only a labelled Secret is copied
    given:
      - apiVersion: v1
        kind: Namespace
        metadata:
          name: shop
          labels: {tenant: "true"}
      - apiVersion: v1
        kind: Secret
        metadata: {name: shared, namespace: platform, labels: {example.com/share: "true"}}
        type: Opaque
        data: {token: YQ==}
      - apiVersion: v1
        kind: Secret
        metadata: {name: private, namespace: platform}
        type: Opaque
        data: {token: Yg==}
    objects:
      - {kind: Secret, metadata: {name: shared, namespace: shop}}
    absent:
      - {metadata: {name: private}}
