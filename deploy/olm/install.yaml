# Written by scripts/generate.sh. Do not edit.
apiVersion: v1
kind: Namespace
metadata:
  name: nsconfig-system
---
apiVersion: operators.coreos.com/v1alpha1
kind: CatalogSource
metadata:
  name: nsconfig-catalog
  namespace: nsconfig-system
spec:
  displayName: nsconfig
  sourceType: grpc
  image: registry.example.com/nsconfig-catalog:0.3.0
  grpcPodConfig:
    securityContextConfig: restricted
---
apiVersion: operators.coreos.com/v1
kind: OperatorGroup
metadata:
  name: nsconfig
  namespace: nsconfig-system
spec: {}
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata:
  name: nsconfig
  namespace: nsconfig-system
spec:
  name: nsconfig
  channel: stable
  source: nsconfig-catalog
  sourceNamespace: nsconfig-system
