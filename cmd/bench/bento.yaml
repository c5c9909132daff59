# Bento's HTTP server would listen on every interface.
http:
  enabled: false
metrics:
  none: {}
logger:
  level: ERROR
input:
  broker:
    inputs:
      - nats_jetstream:
          urls: ["${BENCH_URL}"]
          stream: ${BENCH_STREAM}
          subject: "*"
          durable: bento
          max_ack_pending: 10000
          ack_wait: 10m
    batching:
      count: 100
      period: 100ms
pipeline:
  threads: 2
  processors:
    - javascript:
        file: handler.js
output:
  ${BENCH_OUTPUT}: {}
