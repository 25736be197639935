{{/* The init container that puts the bundle into the pod's volume. */}}
{{- define "oodgate.fetchBundle" -}}
{{- $bundle := .Values.bundle -}}
name: bundle
volumeMounts:
  - {name: models, mountPath: /mnt/models}
{{ include "oodgate.smallResources" . }}
{{- if eq (include "oodgate.source" .) "image" }}
image: {{ quote $bundle.image.reference }}
command: [cp, -RL, {{ printf "%s/." $bundle.image.path | quote }}, /mnt/models/bundle]
{{ include "oodgate.restricted" . }}
{{- else }}
{{ include "oodgate.image" . }}
args:
  - download
  - --out=/mnt/models/bundle
  - --force
  {{- include "oodgate.pin" . | nindent 2 }}
{{ include "oodgate.env" . }}
  - name: OODGATE_DOWNLOAD_URL
    {{- if $bundle.download.url }}
    value: {{ quote $bundle.download.url }}
    {{- else }}
    valueFrom:
      secretKeyRef: {name: {{ quote $bundle.download.secret }}, key: url}
    {{- end }}
  {{- with $bundle.download.secret }}
  - name: OODGATE_DOWNLOAD_TOKEN
    valueFrom:
      secretKeyRef: {name: {{ quote . }}, key: token, optional: true}
  {{- end }}
{{- end }}
{{- end }}
