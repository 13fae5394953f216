# Gives each OpenShift Group labelled team=true a namespace, and makes its members admins there:
#
#   kubectl label group payments team=true
#
# The namespace is labelled tenant=true, so quota-from-annotations.yaml gives it a quota. When the Group goes, the
# binding goes with it, and the namespace is retained with all that it holds.
apiVersion: redhatcop.redhat.io/v1alpha1
kind: GroupConfig
metadata:
  name: team-namespace
spec:
  labelSelector:
    matchLabels:
      team: "true"
  templateEngine: Jinja
  # A directory sync that loses many Groups at once waits for approval.
  maxDeletions: 20
  templates:
    # A namespace of this name that someone else has made is not the Group's.
    - ifExists: Leave
      objectTemplate: |
        apiVersion: v1
        kind: Namespace
        metadata:
          name: team-{{ name }}
          labels:
            tenant: "true"
    - objectTemplate: |
        apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata:
          name: team
          namespace: team-{{ name }}
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: admin}
        subjects:
          - kind: Group
            name: {{ name }}
