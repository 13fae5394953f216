# Puts each tenant namespace under the Pod Security level `restricted`, unless an exception says otherwise.
apiVersion: redhatcop.redhat.io/v1alpha1
kind: NamespaceConfig
metadata:
  name: pod-security
spec:
  labelSelector:
    matchLabels:
      tenant: "true"
  templateEngine: Jinja
  parameters:
    - {name: level, values: [restricted, baseline], default: restricted}
  exceptions:
    - {subject: legacy, parameters: {level: baseline}, until: "2099-03-01", reason: its image runs as root}
  templates:
    # A template that names the namespace itself patches it, and leaves its other labels alone.
    - objectTemplate: |
        apiVersion: v1
        kind: Namespace
        metadata:
          name: {{ name }}
          labels:
            pod-security.kubernetes.io/enforce: {{ params.level }}
            pod-security.kubernetes.io/warn: restricted
