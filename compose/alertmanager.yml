# Alerts show at localhost:9093. To be told of them, give the receivers below a
# pagerduty_configs, slack_configs, email_configs or webhook_configs.
route:
  receiver: warnings
  group_by: [alertname, model]
  routes:
    - receiver: pages
      matchers: [severity="critical"]

receivers:
  - name: pages
  - name: warnings

inhibit_rules:
  - source_matchers: [alertname="OodgateOodRateHigh"]
    target_matchers: [alertname="OodgateScoresShifted"]
    equal: [model]
