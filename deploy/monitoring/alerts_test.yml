# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="millrace"}', values: 0x60}
    alert_rule_test:
      - eval_time: 40m
        alertname: MillraceDown
        exp_alerts:
          - exp_labels: {job: millrace, severity: critical}
            exp_annotations: {summary: "No millrace api answers Prometheus. Check that one runs, and the password."}

  - interval: 1m
    input_series:
      - {series: 'millrace_jetstream_up{job="millrace"}', values: 0x60}
    alert_rule_test:
      - eval_time: 40m
        alertname: MillraceJetStreamDown
        exp_alerts:
          - exp_labels: {job: millrace, severity: critical}
            exp_annotations: {summary: "JetStream is unreachable or its disk is full, so nothing runs. Run millrace doctor."}

  - interval: 1m
    input_series:
      - {series: 'millrace_services{job="millrace",service="producer"}', values: 0x60}
      - {series: 'millrace_services{job="millrace",service="consumer"}', values: 2x60}
    alert_rule_test:
      - eval_time: 40m
        alertname: MillraceServiceMissing
        exp_alerts:
          - exp_labels: {job: millrace, severity: critical, service: producer}
            exp_annotations: {summary: "No producer is running."}

  - interval: 1m
    input_series:
      - {series: 'millrace_source_up{job="millrace",source="a.b.c"}', values: 0x60}
      - {series: 'millrace_source_up{job="millrace",source="d.e.f"}', values: 1x60}
    alert_rule_test:
      - eval_time: 40m
        alertname: MillraceSourceDown
        exp_alerts:
          - exp_labels: {job: millrace, severity: critical, source: a.b.c}
            exp_annotations: {summary: "The source a.b.c does not answer or was replaced, so its functions' lag is unknown."}

  - interval: 1m
    input_series:
      - {series: 'millrace_function_stalled{job="millrace",function="bad"}', values: 1x60}
      - {series: 'millrace_function_stalled{job="millrace",function="good"}', values: 0x39 1x20}
    alert_rule_test:
      - eval_time: 40m
        alertname: MillraceFunctionStalled
        exp_alerts:
          - exp_labels: {job: millrace, severity: critical, function: bad}
            exp_annotations: {summary: "Function bad is stalled or held. Run millrace doctor."}

  - interval: 1m
    input_series:
      - {series: 'millrace_function_stopped{job="millrace",function="bad"}', values: 1x60}
      - {series: 'millrace_function_stopped{job="millrace",function="good"}', values: 0x60}
    alert_rule_test:
      - eval_time: 40m
        alertname: MillraceFunctionStopped
        exp_alerts:
          - exp_labels: {job: millrace, severity: warning, function: bad}
            exp_annotations: {summary: "Function bad could not be deployed or resumed. Run millrace doctor."}

  - interval: 1m
    input_series:
      - {series: 'millrace_function_lag_seconds{job="millrace",function="bad"}', values: 0+60x60}
      - {series: 'millrace_function_state{job="millrace",function="bad",state="deployed"}', values: 1x60}
      - {series: 'millrace_function_lag_seconds{job="millrace",function="good"}', values: 0+60x60}
      - {series: 'millrace_function_state{job="millrace",function="good",state="paused"}', values: 1x60}
    alert_rule_test:
      - eval_time: 40m
        alertname: MillraceFunctionLagging
        exp_alerts:
          - exp_labels: {job: millrace, severity: warning, function: bad}
            exp_annotations: {summary: "Function bad is over 5 minutes behind its source."}

  - interval: 1m
    input_series:
      - {series: 'millrace_function_events_total{job="millrace",function="bad",result="failure"}', values: 0+10x60}
      - {series: 'millrace_function_events_total{job="millrace",function="bad",result="success"}', values: 0+90x60}
      - {series: 'millrace_function_events_total{job="millrace",function="good",result="failure"}', values: 0+1x60}
      - {series: 'millrace_function_events_total{job="millrace",function="good",result="success"}', values: 0+99x60}
    alert_rule_test:
      - eval_time: 40m
        alertname: MillraceHandlersFailing
        exp_alerts:
          - exp_labels: {job: millrace, severity: warning, function: bad}
            exp_annotations: {summary: "Over 5% of the events of function bad fail."}

  - interval: 1m
    input_series:
      - {series: 'millrace_function_dead_letters{job="millrace",function="bad"}', values: 1x60}
      - {series: 'millrace_function_dead_letters{job="millrace",function="good"}', values: 0x60}
    alert_rule_test:
      - eval_time: 40m
        alertname: MillraceDeadLetters
        exp_alerts:
          - exp_labels: {job: millrace, severity: warning, function: bad}
            exp_annotations: {summary: "Function bad has failed events. See millrace dead-letters list."}

  - interval: 1m
    input_series:
      - {series: 'millrace_function_dead_letter_bytes{job="millrace",function="bad"}', values: 900000000x60}
      - {series: 'millrace_function_dead_letter_bytes{job="millrace",function="good"}', values: 700000000x60}
    alert_rule_test:
      - eval_time: 40m
        alertname: MillraceDeadLettersNearlyFull
        exp_alerts:
          - exp_labels: {job: millrace, severity: critical, function: bad}
            exp_annotations: {summary: "Function bad will wait once its dead letters reach 1 GiB. Retry or drop them."}

  - interval: 1m
    input_series:
      - {series: 'millrace_function_worker_restarts_total{job="millrace",function="bad"}', values: 0+1x60}
      - {series: 'millrace_function_worker_restarts_total{job="millrace",function="good"}', values: 9x60}
    alert_rule_test:
      - eval_time: 40m
        alertname: MillraceWorkerRestarting
        exp_alerts:
          - exp_labels: {job: millrace, severity: warning, function: bad}
            exp_annotations: {summary: "The workers of function bad keep dying. See millrace function logs."}

  - interval: 1m
    input_series:
      - {series: 'millrace_function_timer_lateness_seconds_bucket{job="millrace",function="bad",le="30"}', values: 0x60}
      - {series: 'millrace_function_timer_lateness_seconds_bucket{job="millrace",function="bad",le="120"}', values: 0+5x60}
      - {series: 'millrace_function_timer_lateness_seconds_bucket{job="millrace",function="bad",le="+Inf"}', values: 0+5x60}
      - {series: 'millrace_function_timer_lateness_seconds_bucket{job="millrace",function="good",le="30"}', values: 0+5x60}
      - {series: 'millrace_function_timer_lateness_seconds_bucket{job="millrace",function="good",le="120"}', values: 0+5x60}
      - {series: 'millrace_function_timer_lateness_seconds_bucket{job="millrace",function="good",le="+Inf"}', values: 0+5x60}
    alert_rule_test:
      - eval_time: 40m
        alertname: MillraceTimersLate
        exp_alerts:
          - exp_labels: {job: millrace, severity: warning, function: bad}
            exp_annotations: {summary: "The timers of function bad fire over 30 seconds late."}

  - interval: 1m
    input_series:
      - {series: 'millrace_storage_bytes{job="millrace"}', values: 11x60}
      - {series: 'millrace_storage_budget_bytes{job="millrace"}', values: 10x60}
    alert_rule_test:
      - eval_time: 40m
        alertname: MillraceOverBudget
        exp_alerts:
          - exp_labels: {job: millrace, severity: warning}
            exp_annotations: {summary: "Storage stays over its budget, so nothing can be replayed. Run millrace storage."}

  # One api that is down, or cut off from NATS, is no outage.
  - interval: 1m
    input_series:
      - {series: 'up{job="millrace",instance="a"}', values: 0x60}
      - {series: 'up{job="millrace",instance="b"}', values: 1x60}
      - {series: 'millrace_jetstream_up{job="millrace",instance="b"}', values: 1x60}
      - {series: 'millrace_jetstream_up{job="millrace",instance="c"}', values: 0x60}
    alert_rule_test:
      - {eval_time: 40m, alertname: MillraceDown}
      - {eval_time: 40m, alertname: MillraceJetStreamDown}
