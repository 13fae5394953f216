files: [../team-namespace.yaml]
cases:
  - name: a team gets a namespace, and is its admin
    given:
      - {apiVersion: user.openshift.io/v1, kind: Group, metadata: {name: payments, labels: {team: "true"}}}
    objects:
      - {kind: Namespace, metadata: {name: team-payments}}
      - {roleRef: {name: admin}, subjects: [{kind: Group, name: payments}]}
