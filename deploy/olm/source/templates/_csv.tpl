{{- define "csv" }}
{{- $operator := include "operator" . | fromYaml }}
{{- $version := get $operator.Deployment.metadata.labels "app.kubernetes.io/version" }}
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  name: nsconfig.v{{ $version }}
  labels:
    operatorframework.io/arch.amd64: supported
    operatorframework.io/arch.arm64: supported
    operatorframework.io/os.linux: supported
  annotations:
    alm-examples: {{ .Files.Get "examples.yaml" | fromYamlArray | toPrettyJson | toJson }}
    capabilities: Basic Install
    categories: Security, Integration & Delivery
    containerImage: {{ include "image" (list . "") }}
    description: Renders templates for each selected namespace and keeps the objects in place.
    olm.skipRange: ">=0.0.0 <{{ $version }}"
    operatorframework.io/suggested-namespace: {{ .Release.Namespace }}
spec:
  displayName: nsconfig
  version: {{ $version }}
  replaces: nsconfig.v{{ .Values.previousVersion }}
  maturity: alpha
  minKubeVersion: 1.27.0
  description: |
    nsconfig renders templates for every Namespace, Group or User that a config selects, and keeps the
    resulting quotas, policies, bindings and other objects in place. Tenants ask for their own size within their
    team's budget, and an edit rolls out ring by ring.

    It serves the API of namespace-configuration-operator 1.2. Uninstall that operator first: its configs
    and objects stay, and nsconfig takes them over.

    The operator is cluster-admin, and so in effect is everyone who may write a config. OLM adds that right
    to the ClusterRoles `admin` and `edit`, so check who holds those through a ClusterRoleBinding.
  keywords: [namespace, multi-tenancy, quota, rbac]
  provider:
    name: nsconfig
  maintainers:
    # OLM requires an address, and the project has none. Put yours here before you publish a catalog.
    - {name: nsconfig project, email: nsconfig@example.com}
  links:
    - name: The operator whose API this serves
      url: https://github.com/redhat-cop/namespace-configuration-operator
  icon:
    - mediatype: image/svg+xml
      base64data: {{ .Files.Get "icon.svg" | b64enc }}
  installModes:
    - {type: OwnNamespace, supported: false}
    - {type: SingleNamespace, supported: false}
    - {type: MultiNamespace, supported: false}
    - {type: AllNamespaces, supported: true}
  relatedImages:
    - name: nsconfig
      image: {{ include "image" (list . "") }}
  customresourcedefinitions:
    owned:
      {{- include "owned" . | nindent 6 }}
  install:
    strategy: deployment
    spec:
      clusterPermissions:
        - serviceAccountName: {{ $operator.ServiceAccount.metadata.name }}
          rules: {{ toJson $operator.ClusterRole.rules }}
      permissions:
        - serviceAccountName: {{ $operator.ServiceAccount.metadata.name }}
          rules: {{ toJson $operator.Role.rules }}
      deployments:
        - name: {{ $operator.Deployment.metadata.name }}
          label: {{ toJson $operator.Deployment.metadata.labels }}
          spec: {{ toJson $operator.Deployment.spec }}
{{- end }}
