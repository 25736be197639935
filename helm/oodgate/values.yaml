# The defaults serve on one NVIDIA GPU. For CPUs, add: --values helm/oodgate/values-cpu.yaml

# Built from the Dockerfile, and pushed to a registry of yours.
image:
  repository: oodgate
  tag: gpu
  pullPolicy: IfNotPresent
  pullSecrets: []  # names

gpu:
  enabled: true
  resourceName: nvidia.com/gpu
  runtimeClassName: ""
  tolerations:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}

# From `image` or `download` if one is set, and else from `volume`.
bundle:
  # Serve the bundle with this id and no other, so that `helm rollback` restores the verdicts.
  # An id can look like a number: quote it, or use --set-string.
  id: ""
  # The model's name. By default the release's, or on a volume with no `id` each bundle's folder's.
  name: ""
  volume:
    claimName: oodgate-models
    path: ""  # of a bundle, or a folder of them, within the volume
  image:
    reference: ""  # an image that has `cp`
    path: /bundle
  download:
    url: ""  # of a tar or zip archive
    secret: ""  # a Secret with the key `token`, or `url` for one that is signed

auth:
  enabled: true
  # Without one the chart makes a key, and keeps it across upgrades. Tools that only render the
  # chart, such as Argo CD, would make a new key each time, so give them a Secret.
  existingSecret: ""
  secretKey: api-key

# Options of `oodgate serve`, such as `tpr: 0.99` or `decision-log: "-"`.
options:
  drain-seconds: 5

replicas: 1
# By default old pods go first if they hold a GPU or a volume, and else new pods come first.
strategy: {}
resources:
  requests: {cpu: 2, memory: 4Gi}
  limits: {memory: 8Gi}

service:
  type: ClusterIP
  port: 8000
  annotations: {}

# Needs oodgate_queued_images in the custom metrics API: see docs/kubernetes.md.
autoscaling:
  enabled: false
  minReplicas: 1
  maxReplicas: 4
  queuedImages: 16  # the target for each pod; an overloaded one may hold as few as 32

disruptionBudget:
  enabled: false
  maxUnavailable: 1

# It routes every path but /metrics.
ingress:
  enabled: false
  className: ""
  host: ""
  tlsSecret: ""
  annotations:
    nginx.ingress.kubernetes.io/proxy-body-size: 64m

# Admits the release's own namespace and these. Pods get no egress unless they download.
networkPolicy:
  enabled: false
  namespaces: [monitoring, ingress-nginx]
  from: []  # more peers, as NetworkPolicy writes them

# The labels are those by which your Prometheus and Grafana select.
serviceMonitor:
  enabled: false
  interval: 15s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
dashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}

fullnameOverride: ""
env: []  # such as HTTPS_PROXY for the download
podAnnotations: {}
podLabels: {}
# On OpenShift, set runAsUser and runAsGroup to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  seccompProfile: {type: RuntimeDefault}
nodeSelector: {}
tolerations: []
affinity: {}
topologySpreadConstraints: []
priorityClassName: ""
