# millrace's config. Put your own databases here.
clusters:
  - url: couchbase://couchbase.default.svc
    user: millrace
    password_env: COUCHBASE_PASSWORD

nats:
  urls: ["nats://nats-0.nats:4222", "nats://nats-1.nats:4222", "nats://nats-2.nats:4222"]
  token_env: NATS_TOKEN
  replicas: 3
  sync_interval: 10s

# Each NATS server has 40 GiB.
storage:
  budget: 16GiB

api:
  listen: 0.0.0.0:8096
health:
  listen: 0.0.0.0:8097
log:
  format: json
