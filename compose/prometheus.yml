global:
  scrape_interval: 15s
  evaluation_interval: 30s

rule_files: [rules.yml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

scrape_configs:
  - job_name: oodgate  # the rules select this name
    static_configs:
      - targets: ["oodgate:8000"]
