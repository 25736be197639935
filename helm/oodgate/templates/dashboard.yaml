{{- if .Values.dashboard.enabled }}
{{- /* Releases share one Grafana, so each needs a file name, a title and an id of its own. */}}
{{- $own := printf "%s.%s" (include "oodgate.name" .) .Release.Namespace }}
{{- $identity := dict "title" $own "uid" (sha256sum $own | trunc 16) }}
apiVersion: v1
kind: ConfigMap
{{ include "oodgate.metadata" . }}
    {{- with .Values.dashboard.labels }}{{ toYaml . | nindent 4 }}{{ end }}
data:
  {{ $own }}.json: {{ mergeOverwrite (.Files.Get "files/dashboard.json" | fromJson) $identity | toJson | quote }}
{{- end }}
