files: [../portal.yaml]
cases:
  - name: an order becomes a quota and a binding
    given:
      - apiVersion: v1
        kind: Namespace
        metadata:
          name: billing
          labels: {example.com/portal: "true"}
          annotations: {example.com/size: medium, example.com/memory: 24Gi, example.com/users: "ann, 007"}
    objects:
      - {kind: ResourceQuota, spec: {hard: {limits.cpu: 16, limits.memory: 36Gi}}}
      - {kind: RoleBinding, subjects: [{name: ann}, {name: "007"}]}
