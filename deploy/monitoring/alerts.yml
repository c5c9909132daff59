# Each api reports the whole system, so the rules merge instances. Add a label to each "by" if one Prometheus watches several systems under one job.
groups:
  - name: millrace
    rules:
      - alert: MillraceDown
        expr: max by (job) (up{job="millrace"}) == 0 or absent(up{job="millrace"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No millrace api answers Prometheus. Check that one runs, and the password.

      - alert: MillraceJetStreamDown
        expr: max by (job) (millrace_jetstream_up) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: JetStream is unreachable or its disk is full, so nothing runs. Run millrace doctor.

      - alert: MillraceServiceMissing
        expr: max by (job, service) (millrace_services) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No {{ $labels.service }} is running.

      - alert: MillraceSourceDown
        expr: max by (job, source) (millrace_source_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The source {{ $labels.source }} does not answer or was replaced, so its functions' lag is unknown.

      - alert: MillraceFunctionStalled
        expr: max by (job, function) (millrace_function_stalled) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Function {{ $labels.function }} is stalled or held. Run millrace doctor.

      - alert: MillraceFunctionStopped
        expr: max by (job, function) (millrace_function_stopped) == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Function {{ $labels.function }} could not be deployed or resumed. Run millrace doctor.

      - alert: MillraceFunctionLagging
        expr: >
          max by (job, function) (millrace_function_lag_seconds) > 300
          and on (job, function) millrace_function_state{state="deployed"}
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Function {{ $labels.function }} is over 5 minutes behind its source.

      - alert: MillraceHandlersFailing
        expr: >
          sum by (job, function) (max without (instance) (rate(millrace_function_events_total{result="failure"}[5m])))
          / sum by (job, function) (max without (instance) (rate(millrace_function_events_total[5m]))) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of the events of function {{ $labels.function }} fail.

      - alert: MillraceDeadLetters
        expr: max by (job, function) (millrace_function_dead_letters) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Function {{ $labels.function }} has failed events. See millrace dead-letters list.

      - alert: MillraceDeadLettersNearlyFull
        expr: max by (job, function) (millrace_function_dead_letter_bytes) > 0.75 * 2^30
        labels: {severity: critical}
        annotations:
          summary: Function {{ $labels.function }} will wait once its dead letters reach 1 GiB. Retry or drop them.

      - alert: MillraceWorkerRestarting
        expr: sum by (job, function) (max without (instance) (increase(millrace_function_worker_restarts_total[15m]))) > 3
        labels: {severity: warning}
        annotations:
          summary: The workers of function {{ $labels.function }} keep dying. See millrace function logs.

      - alert: MillraceTimersLate
        expr: >
          histogram_quantile(0.99, max by (job, function, le) (rate(millrace_function_timer_lateness_seconds_bucket[5m]))) > 30
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The timers of function {{ $labels.function }} fire over 30 seconds late.

      - alert: MillraceOverBudget
        expr: max by (job) (millrace_storage_bytes / millrace_storage_budget_bytes) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Storage stays over its budget, so nothing can be replayed. Run millrace storage.
