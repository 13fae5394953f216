# Written by scripts/generate.sh. Do not edit.
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/name: nsconfig
    app.kubernetes.io/version: 0.3.0
  name: nsconfig
spec:
  ports:
  - name: metrics
    port: 8080
    targetPort: metrics
  selector:
    app.kubernetes.io/name: nsconfig
