{{/* What the server's pod and the test's share. */}}
{{- define "oodgate.pod" -}}
automountServiceAccountToken: false
{{- /* A Service named oodgate would set OODGATE_PORT to tcp://... */}}
enableServiceLinks: false
securityContext: {{ toJson .Values.podSecurityContext }}
nodeSelector: {{ toJson .Values.nodeSelector }}
tolerations: {{ concat (ternary .Values.gpu.tolerations list .Values.gpu.enabled) .Values.tolerations | default list | toJson }}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "oodgate.restricted" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
terminationMessagePolicy: FallbackToLogsOnError
{{- end }}

{{- define "oodgate.image" -}}
image: {{ printf "%s:%s" .Values.image.repository .Values.image.tag | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{ include "oodgate.restricted" . }}
{{- end }}

{{- define "oodgate.smallResources" -}}
resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 1Gi}
{{- end }}

{{- define "oodgate.env" -}}
env:
  {{- range .Values.env }}
  - {{ toJson . }}
  {{- end }}
{{- end }}

{{- define "oodgate.envWithKey" -}}
{{ include "oodgate.env" . }}
{{- if .Values.auth.enabled }}
  - name: OODGATE_API_KEY
    valueFrom:
      secretKeyRef:
        name: {{ include "oodgate.secretName" . | quote }}
        key: {{ quote .Values.auth.secretKey }}
{{- end }}
{{- end }}

{{/* Items of a container's args. */}}
{{- define "oodgate.pin" -}}
{{- with .Values.bundle.id -}}
- --bundle-id={{ . }}
{{- end }}
{{- end }}
