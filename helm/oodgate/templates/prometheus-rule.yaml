{{- if .Values.prometheusRule.enabled }}
{{- /* The operator names a job after its Service. */}}
{{- $own := printf "job=%q, namespace=%q" (include "oodgate.name" .) .Release.Namespace }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "oodgate.metadata" . }}
    {{- with .Values.prometheusRule.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- .Files.Get "files/rules.yml" | replace `job="oodgate"` $own | nindent 2 }}
{{- end }}
