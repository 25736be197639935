{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "oodgate.metadata" . }}
spec:
  podSelector:
    matchLabels:
      {{- include "oodgate.selector" . | nindent 6 }}
  policyTypes:
    - Ingress
    {{- if ne (include "oodgate.source" .) "download" }}
    - Egress
    {{- end }}
  ingress:
    - ports:
        - port: 8000
      from:
        - podSelector: {}
        {{- range .Values.networkPolicy.namespaces }}
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: {{ quote . }}}
        {{- end }}
        {{- range .Values.networkPolicy.from }}
        - {{ toJson . }}
        {{- end }}
{{- end }}
