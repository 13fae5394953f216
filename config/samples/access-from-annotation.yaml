# Gives the groups that an annotation names the right to edit in the namespace:
#
#   kubectl annotate namespace shop example.com/editors=shop-devs,shop-ops
#
# A name that does not fit the pattern is dropped with a warning, and the others keep their access.
apiVersion: redhatcop.redhat.io/v1alpha1
kind: NamespaceConfig
metadata:
  name: access
spec:
  labelSelector:
    matchLabels:
      tenant: "true"
  # Whoever may change the annotation may grant the role, so only cluster admins may.
  guards: [Inputs]
  templateEngine: Jinja
  parameters:
    - name: editors
      annotation: example.com/editors
      type: List
      pattern: "[a-z][a-z0-9-]*"
      onInvalid: DropItem
      default: []
  templates:
    - name: editors
      objectTemplate: |
        {% if params.editors %}
        apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata:
          name: editors
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
        subjects:
        {% for group in params.editors %}
          - kind: Group
            name: {{ group }}
        {% endfor %}
        {% endif %}
