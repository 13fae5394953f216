# Gives a sandbox namespace to each OpenShift User who has logged in through the identity provider `staff`.
# A User whose name cannot be part of a namespace's, such as ann@example.com, is reported as a failure.
apiVersion: redhatcop.redhat.io/v1alpha1
kind: UserConfig
metadata:
  name: user-sandbox
spec:
  providerName: staff
  templateEngine: Jinja
  templates:
    # Without this policy, the namespace and all that it holds would outlive the User.
    - deletionPolicy: Delete
      # A namespace of this name that someone else has made is not the User's.
      ifExists: Leave
      objectTemplate: |
        apiVersion: v1
        kind: Namespace
        metadata:
          name: sandbox-{{ name }}
    - objectTemplate: |
        apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata:
          name: owner
          namespace: sandbox-{{ name }}
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
        subjects:
          - kind: User
            name: {{ name }}
