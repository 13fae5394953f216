files: [../staged-rollout.yaml]
cases:
  - name: a namespace in any ring is isolated
    given:
      - apiVersion: v1
        kind: Namespace
        metadata:
          name: shop
          labels: {example.com/ring: canary}
    objects:
      - {kind: NetworkPolicy, metadata: {name: same-namespace-only}}
