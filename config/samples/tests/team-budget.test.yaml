files: [../team-budget.yaml]
cases:
  - name: the second namespace gets what the first has left
    given:
      - apiVersion: v1
        kind: Namespace
        metadata:
          name: api
          labels: {example.com/team: retail}
      - apiVersion: nsconfig.io/v1alpha1
        kind: NamespaceSettings
        metadata: {name: default, namespace: api}
        spec: {configs: {team-budget: {parameters: {cpu: 30}}}}
      - apiVersion: v1
        kind: Namespace
        metadata:
          name: web
          labels: {example.com/team: retail}
      - apiVersion: nsconfig.io/v1alpha1
        kind: NamespaceSettings
        metadata: {name: default, namespace: web}
        spec: {configs: {team-budget: {parameters: {cpu: 30}}}}
    objects:
      - {kind: ResourceQuota, metadata: {namespace: api}, spec: {hard: {requests.cpu: 30}}}
      - {kind: ResourceQuota, metadata: {namespace: web}, spec: {hard: {requests.cpu: 10}}}
    problems: [OverBudget]
  - name: an exception passes every bound
    given:
      - apiVersion: v1
        kind: Namespace
        metadata:
          name: checkout
          labels: {example.com/team: retail}
    objects:
      - {kind: ResourceQuota, spec: {hard: {requests.cpu: 64}}}
