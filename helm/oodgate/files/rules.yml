# Prometheus rules for oodgate. docs/alerts.md has the method and a runbook for each alert.
# Every selector has the same job matcher, which the chart replaces with its release's own.
groups:
  - name: oodgate-traffic
    rules:
      # What happened in each window, to a model and to each of its sources.
      - record: oodgate:verdicts
        labels: {window: 10m}
        expr: sum by (namespace, job, model, decision) (increase(oodgate_verdicts_total{job="oodgate"}[10m]))
      - record: oodgate:verdicts
        labels: {window: 1h}
        expr: sum by (namespace, job, model, decision) (increase(oodgate_verdicts_total{job="oodgate"}[1h]))
      - record: oodgate:verdicts
        labels: {window: 6h}
        expr: sum by (namespace, job, model, decision) (increase(oodgate_verdicts_total{job="oodgate"}[6h]))
      - record: oodgate:verdicts
        labels: {window: 1d}
        expr: sum by (namespace, job, model, decision) (increase(oodgate_verdicts_total{job="oodgate"}[1d]))
      - record: oodgate:images
        labels: {window: 1h}
        expr: sum by (namespace, job, model, source, decision) (increase(oodgate_decisions_total{job="oodgate"}[1h]))
      - record: oodgate:images
        labels: {window: 6h}
        expr: sum by (namespace, job, model, source, decision) (increase(oodgate_decisions_total{job="oodgate"}[6h]))
      - record: oodgate:images
        labels: {window: 1d}
        expr: sum by (namespace, job, model, source, decision) (increase(oodgate_decisions_total{job="oodgate"}[1d]))
      - record: oodgate:burst_size
        expr: max by (namespace, job, model) (oodgate_burst_size{job="oodgate"})

      # A check compares two samples, "now" and "usual". Each has a share, and a size in
      # independent images.

      # check="rate": a model's OOD share, against its held-out images. A window may span two
      # bundles, so it takes the more lenient figures.
      - record: oodgate:check:size
        labels: {check: rate, sample: now}
        expr: |
          sum without (decision) (oodgate:verdicts{job="oodgate"})
          / ignoring (window) group_left oodgate:burst_size{job="oodgate"}
      - record: oodgate:check:share
        labels: {check: rate, sample: now}
        expr: |
          sum without (decision) (oodgate:verdicts{job="oodgate", decision="ood"})
          / (sum without (decision) (oodgate:verdicts{job="oodgate"}) > 0)
      - record: oodgate:check:size
        labels: {check: rate, sample: usual, window: 10m}
        expr: min by (namespace, job, model) (min_over_time(oodgate_held_out_images{job="oodgate"}[10m]))
      - record: oodgate:check:size
        labels: {check: rate, sample: usual, window: 1h}
        expr: min by (namespace, job, model) (min_over_time(oodgate_held_out_images{job="oodgate"}[1h]))
      - record: oodgate:check:size
        labels: {check: rate, sample: usual, window: 6h}
        expr: min by (namespace, job, model) (min_over_time(oodgate_held_out_images{job="oodgate"}[6h]))
      - record: oodgate:check:size
        labels: {check: rate, sample: usual, window: 1d}
        expr: min by (namespace, job, model) (min_over_time(oodgate_held_out_images{job="oodgate"}[1d]))
      - record: oodgate:check:share
        labels: {check: rate, sample: usual, window: 10m}
        expr: max by (namespace, job, model) (max_over_time(oodgate_expected_ood_rate{job="oodgate"}[10m]))
      - record: oodgate:check:share
        labels: {check: rate, sample: usual, window: 1h}
        expr: max by (namespace, job, model) (max_over_time(oodgate_expected_ood_rate{job="oodgate"}[1h]))
      - record: oodgate:check:share
        labels: {check: rate, sample: usual, window: 6h}
        expr: max by (namespace, job, model) (max_over_time(oodgate_expected_ood_rate{job="oodgate"}[6h]))
      - record: oodgate:check:share
        labels: {check: rate, sample: usual, window: 1d}
        expr: max by (namespace, job, model) (max_over_time(oodgate_expected_ood_rate{job="oodgate"}[1d]))

      # check="source": a source's OOD share in the last hour, against its own in the day before.
      - record: oodgate:source:images
        labels: {sample: now}
        expr: oodgate:images{job="oodgate", window="1h"}
      - record: oodgate:source:images
        labels: {sample: usual, window: 1h}
        expr: sum by (namespace, job, model, source, decision) (increase(oodgate_decisions_total{job="oodgate"}[1d] offset 1h))
      - record: oodgate:check:size
        labels: {check: source}
        expr: |
          sum without (decision) (oodgate:source:images{job="oodgate"})
          / on (namespace, job, model) group_left oodgate:burst_size{job="oodgate"}
      - record: oodgate:check:share
        labels: {check: source}
        expr: |
          sum without (decision) (oodgate:source:images{job="oodgate", decision="ood"})
          / (sum without (decision) (oodgate:source:images{job="oodgate"}) > 0)

      # check="shift": of the accepted images, the share that score below the held-out median.
      - record: oodgate:low_scores
        labels: {window: 1h}
        expr: |
          sum by (namespace, job, model) (increase(oodgate_p_value_count{job="oodgate"}[1h]))
          - sum by (namespace, job, model) (increase(oodgate_p_value_bucket{job="oodgate", le="0.5"}[1h]))
      - record: oodgate:low_scores
        labels: {window: 6h}
        expr: |
          sum by (namespace, job, model) (increase(oodgate_p_value_count{job="oodgate"}[6h]))
          - sum by (namespace, job, model) (increase(oodgate_p_value_bucket{job="oodgate", le="0.5"}[6h]))
      - record: oodgate:check:size
        labels: {check: shift, sample: now}
        expr: |
          sum without (source, decision) (oodgate:images{job="oodgate", decision="in", window=~"1h|6h"})
          / ignoring (window) group_left oodgate:burst_size{job="oodgate"}
      - record: oodgate:check:share
        labels: {check: shift, sample: now}
        expr: |
          oodgate:low_scores{job="oodgate"}
          / (sum without (source, decision) (oodgate:images{job="oodgate", decision="in"}) > 0)
      - record: oodgate:check:size
        labels: {check: shift}
        expr: oodgate:check:size{job="oodgate", check="rate", sample="usual", window=~"1h|6h"}
      - record: oodgate:check:share
        labels: {check: shift}
        expr: 0.5 / (1 - oodgate:check:share{job="oodgate", check="rate", sample="usual", window=~"1h|6h"})

      # The test that all checks share. The evidence is the log likelihood ratio of "the samples
      # have two shares" to "they have one": chance alone takes a rise past 10 once in 250,000.
      - record: oodgate:check:p
        expr: clamp(oodgate:check:share{job="oodgate"}, 1e-9, 1 - 1e-9)
      - record: oodgate:check:pooled
        expr: |
          sum without (sample) (oodgate:check:size{job="oodgate"} * oodgate:check:p{job="oodgate"})
          / sum without (sample) (oodgate:check:size{job="oodgate"} and oodgate:check:p{job="oodgate"})
      - record: oodgate:check:evidence
        expr: |
          sum without (sample) (oodgate:check:size{job="oodgate"} * (
            oodgate:check:p{job="oodgate"}
              * ln(oodgate:check:p{job="oodgate"} / ignoring (sample) group_left () oodgate:check:pooled{job="oodgate"})
            + (1 - oodgate:check:p{job="oodgate"})
              * ln((1 - oodgate:check:p{job="oodgate"}) / ignoring (sample) group_left () (1 - oodgate:check:pooled{job="oodgate"}))
          ))
      - record: oodgate:check:odds_ratio
        expr: (1 / oodgate:check:p{job="oodgate", sample="usual"} - 1) / ignoring (sample) (1 / oodgate:check:p{job="oodgate", sample="now"} - 1)
      # With enough images any difference is certain, so it must also be large enough to matter.
      # A source that is still below the expected rate doesn't.
      - record: oodgate:check:large
        expr: |
          oodgate:check:odds_ratio{job="oodgate", check="rate"} > 2
          or oodgate:check:odds_ratio{job="oodgate", check="source"} > 4
            and ignoring (sample) oodgate:check:share{job="oodgate", sample="now"}
              > on (namespace, job, model, window) group_left () oodgate:check:share{job="oodgate", check="rate", sample="usual"}
          or abs(log2(oodgate:check:odds_ratio{job="oodgate", check="shift"})) > 1
      - record: oodgate:check:alarming
        expr: oodgate:check:evidence{job="oodgate"} > 10 and oodgate:check:large{job="oodgate"}
      # Of the windows that are clearly alarming or clearly calm, the shortest decides. So a long
      # window serves thin traffic, and doesn't keep an alert going once dense traffic is well.
      - record: oodgate:check:failed
        expr: |
          max without (window, sample) (
            oodgate:check:share{job="oodgate", sample="now"}
            and bottomk without (window) (1,
              oodgate:check:size{job="oodgate", sample="now"} and ignoring (sample) oodgate:check:alarming{job="oodgate"}
              or oodgate:check:size{job="oodgate", sample="now"} >= 50 unless ignoring (sample) oodgate:check:large{job="oodgate"}
            )
            and ignoring (sample) oodgate:check:alarming{job="oodgate"}
          )

      - record: oodgate:source:active
        expr: sum by (namespace, job, model, source) (increase(oodgate_decisions_total{job="oodgate"}[5m])) > bool 0

      - alert: OodgateOodRateHigh
        expr: sum without (check) (oodgate:check:failed{job="oodgate", check="rate"})
        keep_firing_for: 15m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the images for {{ $labels.model }} are out of distribution."
          runbook: docs/alerts.md#oodgateoodratehigh
      - alert: OodgateSourceOodRateHigh
        expr: sum without (check) (oodgate:check:failed{job="oodgate", check="source"})
        keep_firing_for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the images from {{ $labels.source }} are out of distribution, far more than usual."
          runbook: docs/alerts.md#oodgatesourceoodratehigh
      - alert: OodgateScoresShifted
        expr: sum without (check) (oodgate:check:failed{job="oodgate", check="shift"})
        for: 15m
        keep_firing_for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the images that {{ $labels.model }} accepts score below the held-out median, where about half should."
          runbook: docs/alerts.md#oodgatescoresshifted
      # It starts for a source that sent steadily for two hours, if the model is being served and
      # the source did not pause at this time yesterday. It lasts until the source is back, or has
      # been gone for a day.
      - alert: OodgateSourceSilent
        expr: |
          sum without (decision, window) (oodgate:images{job="oodgate", window="1d"}) > 0
          unless sum by (namespace, job, model, source) (increase(oodgate_decisions_total{job="oodgate"}[30m])) > 0
          and on (namespace, job, model, source) (
            ALERTS{job="oodgate", alertname="OodgateSourceSilent"}
            or (
              avg_over_time(oodgate:source:active{job="oodgate"}[2h] offset 30m) >= 0.95
              and oodgate:source:active{job="oodgate"} offset 150m
              unless avg_over_time(oodgate:source:active{job="oodgate"}[1h] offset 23h30m) < 0.5
              and on (namespace, job, model) oodgate:burst_size{job="oodgate"}
            )
          )
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.source }} has sent {{ $labels.model }} no image for 30 minutes or more."
          runbook: docs/alerts.md#oodgatesourcesilent
      - alert: OodgateSourceFrozen
        expr: |
          sum by (namespace, job, model, source) (increase(oodgate_decisions_total{job="oodgate"}[30m]))
            >= on (namespace, job, model) group_left () 2 * oodgate:burst_size{job="oodgate"}
          and sum by (namespace, job, model, source) (increase(oodgate_picture_changes_total{job="oodgate"}[30m])) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.source }} sends the very same picture again and again."
          runbook: docs/alerts.md#oodgatesourcefrozen

  - name: oodgate-service
    rules:
      - record: oodgate:requests
        expr: sum by (namespace, job, model, status, code) (increase(oodgate_requests_total{job="oodgate"}[5m]))
      - record: oodgate:bad_inputs
        expr: |
          sum by (namespace, job, model) (
            increase(oodgate_image_errors_total{job="oodgate", code!="inference_failed"}[5m])
            or oodgate:requests{job="oodgate", code=~"bad_.*|no_images|too_many_images|body_too_large|upload_timeout|unknown_model|model_needed|unauthorized"}
          )
      - record: oodgate:inputs
        expr: sum by (namespace, job, model) (oodgate:bad_inputs{job="oodgate"} or increase(oodgate_verdicts_total{job="oodgate"}[5m]))
      # A logged request has its 200 before it is scored, so there the failure is the image's.
      - record: oodgate:failures
        expr: |
          sum by (namespace, job, model) (
            oodgate:requests{job="oodgate", status=~"5..", code!="overloaded"}
            or increase(oodgate_image_errors_total{job="oodgate", code="inference_failed"}[5m])
          )

      - alert: OodgateDown
        expr: max by (namespace, job) (up{job="oodgate"}) == 0 or absent(up{job="oodgate"})
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No replica of {{ $labels.job }} answers.
          runbook: docs/alerts.md#oodgatedown
      - alert: OodgateServerErrors
        expr: |
          clamp_max((oodgate:failures{job="oodgate"} >= 3) / sum without (status, code) (oodgate:requests{job="oodgate"}), 1) > 0.05
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the requests fail inside the service."
          runbook: docs/alerts.md#oodgateservererrors
      # What is refused before it reaches a model is weighed against all of the traffic.
      - alert: OodgateInputErrors
        expr: |
          (oodgate:bad_inputs{job="oodgate"} >= 3)
          / (oodgate:inputs{job="oodgate", model!=""} or sum without (model) (oodgate:inputs{job="oodgate"})) > 0.25
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of what clients send cannot be scored."
          runbook: docs/alerts.md#oodgateinputerrors
      - alert: OodgateOverloaded
        expr: |
          (sum by (namespace, job) (oodgate:requests{job="oodgate", code=~"overloaded|gave_up"}) >= 3)
          / sum by (namespace, job) (oodgate:requests{job="oodgate"}) > 0.05
          and sum by (namespace, job) (increase(oodgate_requests_total{job="oodgate", code=~"overloaded|gave_up"}[2m])) > 0
        for: 6m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the requests go unanswered for lack of capacity."
          runbook: docs/alerts.md#oodgateoverloaded
      - alert: OodgateReloadFailed
        expr: max by (namespace, job, model) (oodgate_reload_failed{job="oodgate"}) == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The bundle on disk for {{ $labels.model }} does not load.
          runbook: docs/alerts.md#oodgatereloadfailed
      - alert: OodgateBundlesDiffer
        expr: count without (id) (group by (namespace, job, model, id) (oodgate_model_info{job="oodgate"})) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The replicas serve {{ $value }} different bundles as {{ $labels.model }}.
          runbook: docs/alerts.md#oodgatebundlesdiffer
      - alert: OodgateLogLinesLost
        expr: sum by (namespace, job, log) (increase(oodgate_log_lines_dropped_total{job="oodgate"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Lines of the {{ $labels.log }} log cannot be written.
          runbook: docs/alerts.md#oodgateloglineslost
