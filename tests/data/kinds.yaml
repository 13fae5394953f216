# Objects that are created, get the first edit, then the second in its place, and then lose it again.
# An edit is a JSON merge patch. With `recreated`, each of those changes takes a new object.
---
object:
  apiVersion: apps/v1
  kind: Deployment
  spec:
    selector: {matchLabels: {app: app1}}
    template: {metadata: {labels: {app: app1}}, spec: {containers: [{name: web, image: "web:1"}]}}
edits:
  - spec: {template: {spec: {serviceAccountName: a}}}
  - spec: {template: {spec: {serviceAccountName: b}}}
---
object:
  apiVersion: apps/v1
  kind: Deployment
  spec:
    selector: {matchLabels: {app: app2}}
    template: {metadata: {labels: {app: app2}}, spec: {containers: [{name: web, image: "web:1"}]}}
edits:
  - spec: {template: {spec: {serviceAccount: a}}}
  - spec: {template: {spec: {serviceAccount: b}}}
---
object:
  apiVersion: apps/v1
  kind: Deployment
  spec:
    selector: {matchLabels: {app: app3}}
    template: {metadata: {labels: {app: app3}}, spec: {initContainers: [{name: old, image: a}], containers: [{name: web, image: "web:1"}]}}
edits:
  - spec: {template: {spec: {initContainers: [{name: new, image: a}, {name: old, image: a}]}}}
  - spec: {template: {spec: {initContainers: [{name: old, image: a}, {name: new, image: a}]}}}
---
object:
  apiVersion: apps/v1
  kind: Deployment
  spec:
    selector: {matchLabels: {app: app4}}
    template: {metadata: {labels: {app: app4}}, spec: {containers: [{name: web, image: "web:1"}]}}
edits:
  - spec: {template: {spec: {containers: [{name: web, image: "web:latest", env: [{name: B, value: b}, {name: A, value: ""}]}]}}}
  - spec: {template: {spec: {containers: [{name: web, image: "web:2", env: [{name: A, value: a}, {name: B, value: ""}]}]}}}
---
object:
  apiVersion: apps/v1
  kind: Deployment
  spec:
    selector: {matchLabels: {app: app5}}
    template: {metadata: {labels: {app: app5}}, spec: {containers: [{name: web, image: "web:1"}]}}
edits:
  - spec: {template: {spec: {containers: [{name: web, image: "web:1", livenessProbe: {httpGet: {port: 80}}}]}}}
  - spec: {template: {spec: {containers: [{name: web, image: "web:1", livenessProbe: {tcpSocket: {port: 80}}}]}}}
---
object:
  apiVersion: apps/v1
  kind: Deployment
  spec:
    selector: {matchLabels: {app: app6}}
    template: {metadata: {labels: {app: app6}}, spec: {containers: [{name: web, image: "web:1"}]}}
edits:
  - spec: {strategy: {type: Recreate}}
  - spec: {strategy: {rollingUpdate: {maxSurge: 2}}}
---
object:
  apiVersion: apps/v1
  kind: Deployment
  spec:
    selector: {matchLabels: {app: app7}}
    template: {metadata: {labels: {app: app7}}, spec: {containers: [{name: web, image: "web:1"}]}}
edits:
  - spec: {template: {spec: {volumes: [{name: a}]}}}
  - spec: {template: {spec: {volumes: [{name: a, configMap: {name: a}}]}}}
---
object:
  apiVersion: apps/v1
  kind: StatefulSet
  spec:
    selector: {matchLabels: {app: app8}}
    template: {metadata: {labels: {app: app8}}, spec: {containers: [{name: web, image: "web:1"}]}}
edits:
  - spec: {template: {spec: {serviceAccountName: a, tolerations: [{key: a}]}}}
  - spec: {updateStrategy: {type: OnDelete}}
---
object:
  apiVersion: apps/v1
  kind: DaemonSet
  spec:
    selector: {matchLabels: {app: app9}}
    template: {metadata: {labels: {app: app9}}, spec: {containers: [{name: web, image: "web:1"}]}}
edits:
  - spec: {template: {spec: {nodeSelector: {a: b}}}}
  - spec: {updateStrategy: {type: OnDelete}}
---
object:
  apiVersion: batch/v1
  kind: Job
  spec:
    template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}
edits:
  - spec: {template: {spec: {hostname: a}}}
  - spec: {template: {spec: {hostname: b}}}
recreated: true
---
object:
  apiVersion: batch/v1
  kind: Job
  spec:
    template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}
edits:
  - spec: {activeDeadlineSeconds: 6000}
  - spec: {activeDeadlineSeconds: 7000}
---
object:
  apiVersion: batch/v1
  kind: CronJob
  spec:
    schedule: 0 0 29 2 *
    jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}
edits:
  - spec: {jobTemplate: {spec: {template: {spec: {serviceAccountName: a}}}}}
  - spec: {concurrencyPolicy: Forbid}
---
object:
  apiVersion: v1
  kind: Service
  spec: {selector: {app: web}, ports: [{port: 80}]}
edits:
  - spec: {type: NodePort}
  - spec: {type: NodePort, externalTrafficPolicy: Local, ports: [{port: 81, name: a}]}
---
object:
  apiVersion: v1
  kind: Service
  spec: {selector: {app: web}, ports: [{port: 80}]}
edits:
  - spec: {sessionAffinity: ClientIP}
  - spec: {ipFamilyPolicy: PreferDualStack}
---
object:
  apiVersion: v1
  kind: Service
  spec: {clusterIP: None, selector: {app: web}, ports: [{port: 80}]}
edits:
  - spec: {publishNotReadyAddresses: true}
  - spec: {ports: [{port: 81}]}
---
object:
  apiVersion: networking.k8s.io/v1
  kind: Ingress
  spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}
edits:
  - spec: {ingressClassName: a, tls: [{secretName: a}]}
  - spec: {defaultBackend: {service: {port: {number: null, name: http}}}}
---
object:
  apiVersion: v1
  kind: PersistentVolumeClaim
  spec: {volumeName: "", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
edits:
  - metadata: {labels: {team: a}}
  - metadata: {labels: {team: b}}
---
object:
  apiVersion: v1
  kind: ConfigMap
  data: {a: a}
edits:
  - data: {b: ""}
  - data: {b: b}
---
object:
  apiVersion: v1
  kind: Secret
  stringData: {a: a}
edits:
  - type: example.com/a
  - type: example.com/b
recreated: true
---
object:
  apiVersion: v1
  kind: ServiceAccount
edits:
  - imagePullSecrets: [{name: a}]
  - {imagePullSecrets: [{name: b}, {name: a}], automountServiceAccountToken: false}
---
object:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
edits:
  - rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
  - rules: [{apiGroups: [""], resources: [pods], resourceNames: [a], verbs: [list]}]
---
object:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
edits:
  - rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
  - rules: [{apiGroups: [""], resources: [pods], resourceNames: [a], verbs: [list]}]
---
object:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  roleRef: {kind: ClusterRole, name: view}
edits:
  - subjects: [{kind: User, name: a}]
  - subjects: [{kind: ServiceAccount, name: a}]
---
object:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  roleRef: {kind: ClusterRole, name: none}
edits:
  - roleRef: {name: a}
  - roleRef: {name: b}
recreated: true
---
object:
  apiVersion: networking.k8s.io/v1
  kind: NetworkPolicy
  spec: {podSelector: {}}
edits:
  - spec: {egress: [{ports: [{port: 53}]}]}
  - spec: {ingress: [{from: [{podSelector: {}}]}]}
---
object:
  apiVersion: v1
  kind: ResourceQuota
  spec: {hard: {replicationcontrollers: 1}}
edits:
  - spec: {hard: {requests.storage: 1024Gi}}
  - spec: {hard: {requests.storage: 2Ti}}
---
object:
  apiVersion: v1
  kind: LimitRange
  spec: {limits: [{type: PersistentVolumeClaim, max: {storage: 9Gi}}]}
edits:
  - spec: {limits: [{type: PersistentVolumeClaim, max: {storage: 9Gi}, min: {storage: 1Mi}}]}
  - spec: {limits: [{type: PersistentVolumeClaim, min: {storage: 2Mi}}]}
---
object:
  apiVersion: policy/v1
  kind: PodDisruptionBudget
  spec: {selector: {matchLabels: {app: web}}}
edits:
  - spec: {minAvailable: 1}
  - spec: {maxUnavailable: 50%}
---
object:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  webhooks:
    - {name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {caBundle: "", service: {namespace: shop, name: a}}}
edits:
  - webhooks: [{name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], timeoutSeconds: 1, clientConfig: {caBundle: "", service: {namespace: shop, name: a}}}]
  - webhooks: [{name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], failurePolicy: Ignore, clientConfig: {caBundle: "", service: {namespace: shop, name: a}}}]
---
object:
  apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingWebhookConfiguration
  webhooks:
    - {name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {caBundle: "", service: {namespace: shop, name: a}}}
edits:
  - webhooks: [{name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], timeoutSeconds: 1, clientConfig: {caBundle: "", service: {namespace: shop, name: a}}}]
  - webhooks: [{name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], failurePolicy: Ignore, clientConfig: {caBundle: "", service: {namespace: shop, name: a}}}]
---
object:
  apiVersion: autoscaling/v2
  kind: HorizontalPodAutoscaler
  spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: none}}
edits:
  - spec: {minReplicas: 2, behavior: {scaleDown: {stabilizationWindowSeconds: 60}}}
  - spec: {metrics: [{type: Resource, resource: {name: memory, target: {type: Utilization, averageUtilization: 50}}}]}
