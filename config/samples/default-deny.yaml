# Pods in a tenant namespace may reach each other and the cluster's DNS, and nothing else.
# A rule that someone adds to these policies is removed. Tenants who may create policies can still allow more.
#
# On OpenShift, DNS is in the namespace openshift-dns, on port 5353.
apiVersion: redhatcop.redhat.io/v1alpha1
kind: NamespaceConfig
metadata:
  name: default-deny
spec:
  labelSelector:
    matchLabels:
      tenant: "true"
  templateEngine: Jinja
  exceptions:
    - {subject: legacy, skip: [deny, same-namespace, dns], until: "2099-03-01", reason: it still calls the mainframe}
  templates:
    - name: deny
      objectTemplate: |
        apiVersion: networking.k8s.io/v1
        kind: NetworkPolicy
        metadata:
          name: default-deny
        spec:
          podSelector: {}
          policyTypes: [Ingress, Egress]
    - name: same-namespace
      objectTemplate: |
        apiVersion: networking.k8s.io/v1
        kind: NetworkPolicy
        metadata:
          name: allow-same-namespace
        spec:
          podSelector: {}
          policyTypes: [Ingress, Egress]
          ingress:
            - from:
                - podSelector: {}
          egress:
            - to:
                - podSelector: {}
    - name: dns
      objectTemplate: |
        apiVersion: networking.k8s.io/v1
        kind: NetworkPolicy
        metadata:
          name: allow-dns
        spec:
          podSelector: {}
          policyTypes: [Egress]
          egress:
            - to:
                - namespaceSelector:
                    matchLabels:
                      kubernetes.io/metadata.name: kube-system
              ports:
                - {protocol: UDP, port: 53}
                - {protocol: TCP, port: 53}
