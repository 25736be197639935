{{- if .Values.ingress.enabled }}
{{- /* An Ingress cannot deny a path, so all but /metrics are listed. Some controllers allow a dot only in ImplementationSpecific. */}}
{{- $paths := dict
  "Exact" (list "/" "/score" "/model" "/models" "/kserve" "/docs" "/healthz" "/readyz")
  "Prefix" (list "/v2" "/static-offline-docs")
  "ImplementationSpecific" (list "/openapi.json")
}}
apiVersion: networking.k8s.io/v1
kind: Ingress
{{ include "oodgate.metadata" . }}
  annotations: {{ toJson .Values.ingress.annotations }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .Values.ingress.tlsSecret }}
  tls:
    - secretName: {{ quote . }}
      hosts: {{ list $.Values.ingress.host | compact | toJson }}
  {{- end }}
  rules:
    - host: {{ quote .Values.ingress.host }}
      http:
        paths:
          {{- range $type, $list := $paths }}
          {{- range $list }}
          - path: {{ . }}
            pathType: {{ $type }}
            backend:
              service: {name: {{ include "oodgate.name" $ | quote }}, port: {name: http}}
          {{- end }}
          {{- end }}
{{- end }}
