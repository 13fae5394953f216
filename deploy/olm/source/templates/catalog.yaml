{{- $csv := include "csv" . | fromYaml -}}
schema: olm.package
name: nsconfig
defaultChannel: stable
icon:
  {{- first $csv.spec.icon | toYaml | nindent 2 }}
---
schema: olm.channel
package: nsconfig
name: stable
entries:
  - name: {{ $csv.metadata.name }}
    replaces: {{ $csv.spec.replaces }}
    skipRange: {{ get $csv.metadata.annotations "olm.skipRange" | quote }}
---
schema: olm.bundle
package: nsconfig
name: {{ $csv.metadata.name }}
image: {{ include "image" (list . "-bundle") }}
relatedImages:
  {{- toYaml $csv.spec.relatedImages | nindent 2 }}
  - image: {{ include "image" (list . "-bundle") }}
properties:
  - type: olm.package
    value: {packageName: nsconfig, version: {{ $csv.spec.version }}}
  {{- range $csv.spec.customresourcedefinitions.owned }}
  - type: olm.gvk
    value: {group: {{ (splitn "." 2 .name)._1 }}, kind: {{ .kind }}, version: {{ .version }}}
  {{- end }}
  {{- /* What the console shows before the bundle is pulled. */}}
  - type: olm.csv.metadata
    value:
      {{- pick $csv.metadata "annotations" "labels" | toYaml | nindent 6 }}
      {{- omit $csv.spec "customresourcedefinitions" "icon" "install" "relatedImages" "replaces" "version" | toYaml | nindent 6 }}
      crdDescriptions:
        {{- toYaml $csv.spec.customresourcedefinitions | nindent 8 }}
