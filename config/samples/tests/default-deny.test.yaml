files: [../default-deny.yaml]
cases:
  - name: a tenant is closed, but for DNS
    given:
      - apiVersion: v1
        kind: Namespace
        metadata:
          name: shop
          labels: {tenant: "true"}
    objects:
      - {metadata: {name: default-deny}, spec: {policyTypes: [Ingress, Egress]}}
      - {metadata: {name: allow-dns}}
  - name: the exception leaves legacy open
    given:
      - apiVersion: v1
        kind: Namespace
        metadata:
          name: legacy
          labels: {tenant: "true"}
    absent:
      - {kind: NetworkPolicy}
