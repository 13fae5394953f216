# Each edit of this config reaches the canary ring first, then the early ring, and then every other namespace:
#
#   kubectl label namespace shop example.com/ring=canary
#   kubectl label namespace bank example.com/ring=early
#
# The rings that wait are served from the last good revision. A new failure halts the rollout.
apiVersion: redhatcop.redhat.io/v1alpha1
kind: NamespaceConfig
metadata:
  name: isolation
spec:
  labelSelector:
    matchExpressions:
      - {key: example.com/ring, operator: Exists}
  rollout:
    label: example.com/ring
    rings: [canary, early]
    soak: 30m
  # More deletions than this in 10 minutes wait for approval.
  maxDeletions: 5
  templateEngine: Jinja
  templates:
    - objectTemplate: |
        apiVersion: networking.k8s.io/v1
        kind: NetworkPolicy
        metadata:
          name: same-namespace-only
        spec:
          podSelector: {}
          ingress:
            - from:
                - podSelector: {}
