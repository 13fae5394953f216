# The cluster that examples/record.rs has an operator serve. It brings about every kind of mark and status.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels: {tenant: "true", team: sales}
  annotations: {example.com/contact: ann, example.com/pods: "9000"}
---
{apiVersion: v1, kind: Namespace, metadata: {name: bank, labels: {tenant: "true", paused: "true"}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: former, labels: {tenant: "true"}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: mill, labels: {braked: "true"}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: farm, labels: {braked: "true"}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: legacy, labels: {inherited: "true"}}}
---
{apiVersion: user.openshift.io/v1, kind: Group, metadata: {name: auditors}, users: [ann]}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: default, namespace: shop}
imagePullSecrets: [{name: own}, {name: mirror}]
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: same, namespace: legacy}, data: {text: ours}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: edited, namespace: legacy}, data: {text: theirs}}
---
apiVersion: redhatcop.redhat.io/v1alpha1
kind: NamespaceConfig
metadata: {name: base}
spec:
  labelSelector: {matchLabels: {tenant: "true"}}
  templateEngine: Jinja
  parameters:
    - {name: pods, annotation: example.com/pods, type: Integer, default: 10, max: 50}
  templates:
    - objectTemplate: |
        apiVersion: v1
        kind: ResourceQuota
        metadata: {name: compute}
        spec:
          hard:
            requests.cpu: 4000m
            pods: {{ params.pods }}
    - objectTemplate: |
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: note, labels: {origin: base}}
        data: {text: ours, spare: ours, seed: first}
      excludedPaths: [.data.seed]
    - objectTemplate: "{apiVersion: v1, kind: ConfigMap, metadata: {name: seeded}, data: {text: first}}"
      enforcement: CreateOnly
    - objectTemplate: "{apiVersion: v1, kind: ConfigMap, metadata: {name: kept}, data: {text: ours}}"
      deletionPolicy: Retain
    - objectTemplate: "{apiVersion: v1, kind: ConfigMap, metadata: {name: both}, data: {text: ours}}"
    - objectTemplate: "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: example}}"
    - objectTemplate: |
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              containers: [{name: web, image: web, ports: [{containerPort: 80}]}]
      enforcement: Exact
    - objectTemplate: |
        apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: team}
        roleRef: {kind: ClusterRole, name: tenant-view}
        subjects: [{kind: Group, name: team}]
    - objectTemplate: |
        apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRole
        metadata: {name: tenant-view}
        rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
---
apiVersion: redhatcop.redhat.io/v1alpha1
kind: NamespaceConfig
metadata: {name: extra}
spec:
  labelSelector: {matchLabels: {kubernetes.io/metadata.name: shop}}
  templateEngine: Jinja
  templates:
    - objectTemplate: |
        apiVersion: v1
        kind: Namespace
        metadata:
          name: {{ name }}
          labels: {team: platform, tier: gold}
          annotations: {example.com/contact: helpdesk}
    - objectTemplate: |
        apiVersion: v1
        kind: ServiceAccount
        metadata: {name: default}
        imagePullSecrets: [{name: registry}, {name: mirror}]
    - objectTemplate: "{apiVersion: v1, kind: ConfigMap, metadata: {name: note}, data: {added: extra}}"
      enforcement: Patch
      deletionPolicy: Retain
    - objectTemplate: "{apiVersion: v1, kind: ConfigMap, metadata: {name: both}, data: {text: ours}}"
      deletionPolicy: Retain
---
apiVersion: redhatcop.redhat.io/v1alpha1
kind: NamespaceConfig
metadata: {name: paused}
spec:
  labelSelector: {matchLabels: {tenant: "true"}}
  pausedSelector: {matchLabels: {paused: "true"}}
  templates:
    - objectTemplate: |
        apiVersion: networking.k8s.io/v1
        kind: NetworkPolicy
        metadata: {name: deny, labels: {seeded: first}}
        spec: {podSelector: {}}
---
apiVersion: redhatcop.redhat.io/v1alpha1
kind: NamespaceConfig
metadata: {name: braked}
spec:
  labelSelector: {matchLabels: {braked: "true"}}
  maxDeletions: 0
  templates:
    - objectTemplate: "{apiVersion: v1, kind: ConfigMap, metadata: {name: note}, data: {text: ours}}"
---
apiVersion: redhatcop.redhat.io/v1alpha1
kind: NamespaceConfig
metadata:
  name: inherited
  finalizers: [namespaceconfig-controller] # as namespace-configuration-operator leaves it
spec:
  labelSelector: {matchLabels: {inherited: "true"}}
  templates:
    - objectTemplate: "{apiVersion: v1, kind: ConfigMap, metadata: {name: same}, data: {text: ours}}"
    - objectTemplate: "{apiVersion: v1, kind: ConfigMap, metadata: {name: edited}, data: {text: ours}}"
---
apiVersion: redhatcop.redhat.io/v1alpha1
kind: GroupConfig
metadata: {name: groups}
spec:
  templates:
    - objectTemplate: |
        apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata:
          name: group-{{ .Name }}
        roleRef: {kind: ClusterRole, name: view}
        subjects:
          - kind: Group
            name: {{ .Name }}
---
# The team `retail` has 20 pods to share. `late` joins it once they are taken, and gets its min past the total.
{apiVersion: v1, kind: Namespace, metadata: {name: pilot, labels: {budget: retail, ring: canary}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: store, labels: {budget: retail}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: sale, labels: {budget: events}}}
---
apiVersion: nsconfig.io/v1alpha1
kind: NamespaceSettings
metadata: {name: default, namespace: store}
spec: {configs: {quota: {parameters: {pods: 30}}}}
---
apiVersion: redhatcop.redhat.io/v1alpha1
kind: NamespaceConfig
metadata: {name: quota}
spec:
  labelSelector: {matchExpressions: [{key: budget, operator: Exists}]}
  templateEngine: Jinja
  guards: [Objects, Inputs, Pods]
  rollout: {label: ring, rings: [canary], upTo: canary}
  parameters:
    - {name: pods, type: Integer, default: 4, min: 1, selfService: true, budget: {groupBy: budget, total: 20}}
    - {name: secrets, type: Integer, default: 10}
  exceptions:
    - {subject: sale, parameters: {pods: 64}, until: "2999-01-15", reason: winter sale}
  templates:
    - name: compute
      objectTemplate: |
        apiVersion: v1
        kind: ResourceQuota
        metadata: {name: compute}
        spec:
          hard:
            pods: {{ params.pods }}
            secrets: {{ params.secrets }}
---
# The config `found` adopts a tenant's Secret, and adds a key to it.
{apiVersion: v1, kind: Namespace, metadata: {name: tenant, labels: {found: "true"}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: tenant}, stringData: {own: example}}
---
apiVersion: redhatcop.redhat.io/v1alpha1
kind: NamespaceConfig
metadata: {name: found}
spec:
  labelSelector: {matchLabels: {found: "true"}}
  templates:
    - objectTemplate: "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {added: example}}"
