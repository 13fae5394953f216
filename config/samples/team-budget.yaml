# Tenants ask for CPU in their own NamespaceSettings, and each team's namespaces share a budget:
#
#   kubectl label namespace web example.com/team=retail
apiVersion: redhatcop.redhat.io/v1alpha1
kind: NamespaceConfig
metadata:
  name: team-budget
spec:
  labelSelector:
    matchExpressions:
      - {key: example.com/team, operator: Exists}
  templateEngine: Jinja
  parameters:
    - name: cpu
      description: The CPU that the namespace's pods may request.
      type: Quantity
      default: 2
      min: 1
      max: 32
      selfService: true
      budget:
        groupBy: example.com/team
        total: 40
        totals: {ml: 200}
        usage: requests.cpu
  exceptions:
    - {subject: checkout, parameters: {cpu: 64}, until: "2099-01-15", reason: winter sale}
  templates:
    - name: quota
      objectTemplate: |
        apiVersion: v1
        kind: ResourceQuota
        metadata:
          name: team-budget
        spec:
          hard:
            requests.cpu: {{ params.cpu }}
