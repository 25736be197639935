{{- if and .Values.auth.enabled (not .Values.auth.existingSecret) }}
{{- $installed := lookup "v1" "Secret" .Release.Namespace (include "oodgate.name" .) }}
apiVersion: v1
kind: Secret
{{ include "oodgate.metadata" . }}
data:
  {{ quote .Values.auth.secretKey }}: {{ dig "data" .Values.auth.secretKey (randAlphaNum 32 | b64enc) $installed | quote }}
{{- end }}
