{{- $onVolume := eq (include "oodgate.source" .) "volume" -}}
apiVersion: apps/v1
kind: Deployment
{{ include "oodgate.metadata" . }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  {{- /* A surge pod would wait for ever for the GPU or the volume that the old one holds. */}}
  {{- if .Values.strategy }}
  strategy: {{ toJson .Values.strategy }}
  {{- else if not (or .Values.gpu.enabled $onVolume) }}
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  {{- else if or .Values.autoscaling.enabled (gt (int .Values.replicas) 1) }}
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
  {{- else }}
  {{- /* With maxUnavailable: 1, Helm 3's --wait would take no pod at all for success. */}}
  strategy: {type: Recreate}
  {{- end }}
  selector:
    matchLabels:
      {{- include "oodgate.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{ merge (include "oodgate.selector" . | fromYaml) .Values.podLabels | toJson }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      {{- include "oodgate.pod" . | nindent 6 }}
      {{- if and .Values.gpu.enabled .Values.gpu.runtimeClassName }}
      runtimeClassName: {{ quote .Values.gpu.runtimeClassName }}
      {{- end }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      affinity: {{ toJson .Values.affinity }}
      topologySpreadConstraints: {{ toJson .Values.topologySpreadConstraints }}
      {{- /* After draining, the service takes up to 120 seconds to finish what it accepted. */}}
      terminationGracePeriodSeconds: {{ add 125 (get .Values.options "drain-seconds") }}
      {{- if not $onVolume }}
      initContainers:
        - {{ include "oodgate.fetchBundle" . | indent 10 | trim }}
      {{- end }}
      containers:
        - name: oodgate
          {{- include "oodgate.image" . | nindent 10 }}
          args:
            - serve
            - {{ printf "/models/%s" (ternary .Values.bundle.volume.path "bundle" $onVolume) | clean | quote }}
            - --host=0.0.0.0
            - --port=8000
            - --device
            - {{ include "oodgate.device" . }}
            {{- if or .Values.bundle.name .Values.bundle.id (not $onVolume) }}
            {{- $installed := lookup "apps/v1" "Deployment" .Release.Namespace (include "oodgate.name" .) }}
            {{- if and $installed (not .Values.bundle.name) (not (contains "--name=" (toJson $installed.spec))) }}
            {{- fail "This upgrade would rename the model. Set bundle.name to the name that it has now, which is its folder's." }}
            {{- end }}
            - {{ printf "--name=%s" (.Values.bundle.name | default .Release.Name) | quote }}
            {{- end }}
            {{- if not .Values.auth.enabled }}
            - --no-auth
            {{- end }}
            {{- range $name, $value := .Values.options }}
            - {{ printf "--%s=%s" $name (kindIs "string" $value | ternary (toString $value) (toJson $value)) | quote }}
            {{- end }}
            {{- include "oodgate.pin" . | nindent 12 }}
          {{- include "oodgate.envWithKey" . | nindent 10 }}
          ports:
            - {name: http, containerPort: 8000}
          startupProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 4
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          {{- $gpu := ternary (dict "limits" (dict .Values.gpu.resourceName 1)) dict .Values.gpu.enabled }}
          resources: {{ merge (deepCopy .Values.resources) $gpu | toJson }}
          volumeMounts:
            - {name: models, mountPath: /models, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: models
          {{- if $onVolume }}
          persistentVolumeClaim: {claimName: {{ quote .Values.bundle.volume.claimName }}, readOnly: true}
          {{- else }}
          emptyDir: {}
          {{- end }}
        - name: tmp
          emptyDir: {}
