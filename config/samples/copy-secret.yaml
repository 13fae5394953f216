# Copies each Secret in the namespace `platform` that is labelled example.com/share=true into every tenant namespace.
# The copies follow their sources, and go when a source is deleted or loses the label.
# If `platform` is selected too, its Secrets are never set back to an older value, and never deleted.
apiVersion: redhatcop.redhat.io/v1alpha1
kind: NamespaceConfig
metadata:
  name: copy-secret
spec:
  labelSelector:
    matchLabels:
      tenant: "true"
  templateEngine: Jinja
  templates:
    - name: copies
      # A tenant's own Secret of the same name stays as it is, and the config warns NotOurs.
      ifExists: Leave
      objectTemplate: |
        {% for source in lookup("v1", "Secret", "platform", "", selector="example.com/share=true")["items"] %}
        ---
        apiVersion: v1
        kind: Secret
        metadata:
          name: {{ source.metadata.name }}
        type: {{ source.type }}
        data: {{ source.data | default({}) }}
        {% endfor %}
