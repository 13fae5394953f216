files: [../guards.yaml]
cases:
  - name: a fenced namespace has both fences
    given:
      - apiVersion: v1
        kind: Namespace
        metadata:
          name: vault
          labels: {example.com/fenced: "true"}
    objects:
      - {kind: ResourceQuota, spec: {hard: {pods: 50}}}
      - {kind: NetworkPolicy, metadata: {name: fence}}
