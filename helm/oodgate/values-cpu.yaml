image:
  tag: cpu

gpu:
  enabled: false

# The service runs one stream for each core of its limit.
resources:
  requests: {cpu: 2, memory: 1Gi}
  limits: {cpu: 2, memory: 2Gi}

autoscaling:
  queuedImages: 8
