# A quota and a policy that the API server itself defends, also while the operator is down:
#
#   kubectl label namespace vault example.com/fenced=true
#
# A tenant can neither delete nor loosen them, nor remove the label, nor start a pod before they exist.
apiVersion: redhatcop.redhat.io/v1alpha1
kind: NamespaceConfig
metadata:
  name: fences
spec:
  labelSelector:
    matchLabels:
      example.com/fenced: "true"
  guards: [Objects, Inputs, Pods]
  templateEngine: Jinja
  templates:
    - objectTemplate: |
        apiVersion: v1
        kind: ResourceQuota
        metadata:
          name: fence
        spec:
          hard:
            pods: 50
    - objectTemplate: |
        apiVersion: networking.k8s.io/v1
        kind: NetworkPolicy
        metadata:
          name: fence
        spec:
          podSelector: {}
          policyTypes: [Ingress]
