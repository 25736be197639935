{{- define "oodgate.name" -}}
{{- $joined := ternary .Release.Name (printf "%s-oodgate" .Release.Name) (contains "oodgate" .Release.Name) -}}
{{- .Values.fullnameOverride | default $joined | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{- define "oodgate.release" -}}
app.kubernetes.io/name: oodgate
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "oodgate.selector" -}}
{{ include "oodgate.release" . }}
app.kubernetes.io/component: server
{{- end }}

{{/* It ends in the labels, so that a template can add its own. */}}
{{- define "oodgate.metadata" -}}
metadata:
  name: {{ include "oodgate.name" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "oodgate.selector" . | nindent 4 }}
    app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
    app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "oodgate.device" -}}
{{ ternary "cuda" "cpu" .Values.gpu.enabled }}
{{- end }}

{{/* volume, image or download */}}
{{- define "oodgate.source" -}}
{{- $download := or .Values.bundle.download.url .Values.bundle.download.secret -}}
{{- if and $download .Values.bundle.image.reference -}}
{{- fail "Set one of bundle.image and bundle.download, not both." -}}
{{- else if $download -}} download
{{- else if .Values.bundle.image.reference -}} image
{{- else -}} volume
{{- end -}}
{{- end }}

{{- define "oodgate.secretName" -}}
{{ .Values.auth.existingSecret | default (include "oodgate.name" .) }}
{{- end }}
