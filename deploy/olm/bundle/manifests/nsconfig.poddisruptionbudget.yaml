# Written by scripts/generate.sh. Do not edit.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    app.kubernetes.io/name: nsconfig
    app.kubernetes.io/version: 0.3.0
  name: nsconfig
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: nsconfig
  unhealthyPodEvictionPolicy: AlwaysAllow
