# The service, Prometheus, Alertmanager and Grafana, on loopback. See docs/deployment.md.
name: oodgate

x-long-running: &long-running
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local  # rotates

services:
  # Fits the demo bundle if ./models has none, as that folder's owner.
  demo:
    build: {context: ., target: train}
    user: root
    volumes: ["./models:/models"]
    entrypoint:
      - sh
      - -ec
      - |
        for manifest in /models/bundle.json /models/*/bundle.json; do
          if [ -e "$$manifest" ]; then exit; fi
        done
        exec setpriv --reuid "$$(stat -c %u /models)" --regid "$$(stat -c %g /models)" \
          --clear-groups oodgate demo --fit-only --folder /models

  oodgate:
    <<: *long-running
    build: {context: ., target: cpu}
    depends_on:
      demo: {condition: service_completed_successfully}
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["./models:/models:ro", "oodgate:/var/lib/oodgate"]
    read_only: true
    tmpfs: [/tmp]
    environment:
      OODGATE_API_KEY_FILE: /var/lib/oodgate/api-key
      # These pass through from your shell or .env, if they are set.
      OODGATE_API_KEY:
      OODGATE_DEFAULT_MODEL:
    entrypoint:
      - sh
      - -ec
      - |
        if [ ! -s "$$OODGATE_API_KEY_FILE" ]; then
          (umask 077; python -c 'import secrets; print(secrets.token_hex(16))' > "$$OODGATE_API_KEY_FILE")
        fi
        exec oodgate serve /models
    healthcheck:
      test: [CMD, python, -c, "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/readyz'); exit(c.getresponse().status != 200)"]
      interval: 10s
      start_period: 2m
    stop_grace_period: 130s

  prometheus:
    <<: *long-running
    image: prom/prometheus:v3.5.0
    depends_on: [oodgate, alertmanager]
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./compose/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./helm/oodgate/files/rules.yml:/etc/prometheus/rules.yml:ro
      - prometheus:/prometheus

  alertmanager:
    <<: *long-running
    image: prom/alertmanager:v0.28.1
    ports: ["127.0.0.1:9093:9093"]
    volumes:
      - ./compose/alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro
      - alertmanager:/alertmanager

  # Anyone who reaches it may look, and no one can log in. It reports to no one.
  grafana:
    <<: *long-running
    image: grafana/grafana:12.1.0
    depends_on: [prometheus]
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./compose/grafana-datasource.yml:/etc/grafana/provisioning/datasources/oodgate.yml:ro
      - ./compose/grafana-dashboards.yml:/etc/grafana/provisioning/dashboards/oodgate.yml:ro
      - ./helm/oodgate/files/dashboard.json:/etc/grafana/dashboards/oodgate.json:ro
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/oodgate.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"

volumes:
  oodgate:
  prometheus:
  alertmanager:
