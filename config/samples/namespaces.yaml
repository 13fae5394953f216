# Something for the samples to select and to look up: `nsconfig render -f config/samples`.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels:
    tenant: "true"
  annotations:
    example.com/size: large
    example.com/cpu: "24"
---
apiVersion: v1
kind: Namespace
metadata:
  name: lab
  labels:
    example.com/tshirt: medium
---
apiVersion: v1
kind: Namespace
metadata:
  name: billing
  labels:
    example.com/portal: "true"
  annotations:
    example.com/size: medium
    example.com/memory: 24Gi
    example.com/users: ann, zoë, 0012345
---
apiVersion: v1
kind: Namespace
metadata:
  name: platform
---
apiVersion: v1
kind: Namespace
metadata:
  name: web
  labels:
    example.com/team: retail
---
apiVersion: nsconfig.io/v1alpha1
kind: NamespaceSettings
metadata:
  name: default
  namespace: web
spec:
  configs:
    team-budget:
      parameters: {cpu: 8}
---
apiVersion: v1
kind: Secret
metadata:
  name: registry
  namespace: platform
type: kubernetes.io/dockerconfigjson
stringData:
  .dockerconfigjson: '{"auths": {"registry.example.com": {"username": "robot", "password": "example"}}}'
