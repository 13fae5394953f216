files: [../namespace-labels.yaml]
cases:
  - name: a namespace joins the mesh, and stays unprivileged
    given:
      - apiVersion: v1
        kind: Namespace
        metadata:
          name: shop
          labels: {example.com/mesh: "true"}
    objects:
      - {metadata: {labels: {istio-injection: enabled}}}
    absent:
      - {metadata: {labels: {pod-security.kubernetes.io/enforce: privileged}}}
