files: [../pod-security.yaml]
cases:
  - name: a tenant is restricted
    given:
      - apiVersion: v1
        kind: Namespace
        metadata:
          name: shop
          labels: {tenant: "true"}
    objects:
      - {metadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}}
  - name: legacy has an exception
    given:
      - apiVersion: v1
        kind: Namespace
        metadata:
          name: legacy
          labels: {tenant: "true"}
    objects:
      - {metadata: {labels: {pod-security.kubernetes.io/enforce: baseline}}}
