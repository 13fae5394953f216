# One config for every namespace that a self-service portal makes. The portal writes the order onto the namespace:
#
#   labels:
#     example.com/portal: "true"
#   annotations:
#     example.com/size: medium
#     example.com/cpu: "6"              # optional
#     example.com/memory: 24Gi          # optional
#     example.com/users: ann, 0012345   # or a JSON array
#
# Whatever those annotations hold, the namespace gets a quota within the bounds. Its Events say what was ignored.
apiVersion: redhatcop.redhat.io/v1alpha1
kind: NamespaceConfig
metadata:
  name: portal
spec:
  labelSelector:
    matchLabels:
      example.com/portal: "true"
  templateEngine: Jinja
  parameters:
    - {name: cpu, annotation: example.com/cpu, type: Quantity, min: 500m, max: "64"}
    - {name: memory, annotation: example.com/memory, type: Quantity, min: 1Gi, max: 256Gi}
    - {name: pods, type: Integer}
    - {name: users, annotation: example.com/users, type: List, default: []}
  profiles:
    annotation: example.com/size
    default: small
    values:
      small: {cpu: "2", memory: 4Gi, pods: 20}
      medium: {cpu: "8", memory: 16Gi, pods: 50}
      large: {cpu: "32", memory: 64Gi, pods: 200}
  templates:
    - objectTemplate: |
        apiVersion: v1
        kind: ResourceQuota
        metadata:
          name: portal
        spec:
          hard:
            requests.cpu: {{ params.cpu }}
            requests.memory: {{ params.memory }}
            limits.cpu: {{ params.cpu * 2 }}
            limits.memory: {{ params.memory * 1.5 }}
            pods: {{ params.pods }}
    # A quota on requests and limits refuses pods that set none, so containers get defaults.
    - objectTemplate: |
        apiVersion: v1
        kind: LimitRange
        metadata:
          name: portal
        spec:
          limits:
            - type: Container
              defaultRequest: {cpu: 100m, memory: 128Mi}
              default: {cpu: 500m, memory: 512Mi}
              max:
                memory: {{ params.memory }}
    - objectTemplate: |
        apiVersion: networking.k8s.io/v1
        kind: NetworkPolicy
        metadata:
          name: portal-deny-ingress
        spec:
          podSelector: {}
          policyTypes: [Ingress]
        ---
        apiVersion: networking.k8s.io/v1
        kind: NetworkPolicy
        metadata:
          name: portal-allow-same-namespace
        spec:
          podSelector: {}
          policyTypes: [Ingress]
          ingress:
            - from:
                - podSelector: {}
    - objectTemplate: |
        apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata:
          name: portal-users
        roleRef:
          apiGroup: rbac.authorization.k8s.io
          kind: ClusterRole
          name: edit
        subjects:
        {% for user in params.users | unique(case_sensitive=true) %}
          - apiGroup: rbac.authorization.k8s.io
            kind: User
            name: {{ user }}
        {% endfor %}
