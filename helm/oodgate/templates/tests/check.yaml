apiVersion: v1
kind: Pod
metadata:
  name: {{ include "oodgate.name" . }}-test
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "oodgate.release" . | nindent 4 }}
    app.kubernetes.io/component: test
  annotations:
    helm.sh/hook: test
spec:
  restartPolicy: Never
  {{- include "oodgate.pod" . | nindent 2 }}
  containers:
    - name: check
      {{- include "oodgate.image" . | nindent 6 }}
      args:
        - check
        - http://{{ include "oodgate.name" . }}:{{ .Values.service.port }}
        - --device={{ include "oodgate.device" . }}
        {{- include "oodgate.pin" . | nindent 8 }}
      {{- include "oodgate.envWithKey" . | nindent 6 }}
      {{- include "oodgate.smallResources" . | nindent 6 }}
