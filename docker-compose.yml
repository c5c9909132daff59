# millrace as separate services, with Couchbase, PostgreSQL and NATS. See docs/deploying.md.
#
#   for name in MILLRACE_PASSWORD COUCHBASE_PASSWORD POSTGRES_PASSWORD NATS_TOKEN; do
#     echo "$name=$(openssl rand -hex 16)"
#   done > .env
#   docker compose up --detach --scale consumer=4
name: millrace

x-settings: &settings
  MILLRACE_NATS_URLS: nats://nats:4222
  MILLRACE_NATS_TOKEN: ${NATS_TOKEN:?put it in .env}
  # The same as in deploy/nats/single.conf.
  MILLRACE_NATS_SYNC_INTERVAL: always
  MILLRACE_CLUSTERS_0_URL: couchbase://couchbase:11210
  MILLRACE_CLUSTERS_0_USER: admin
  MILLRACE_CLUSTERS_0_PASSWORD: ${COUCHBASE_PASSWORD:?put it in .env}
  MILLRACE_POSTGRES_0_NAME: postgres
  MILLRACE_POSTGRES_0_URL: postgres://millrace@postgres:5432/millrace?sslmode=disable
  MILLRACE_POSTGRES_0_PASSWORD: ${POSTGRES_PASSWORD:?put it in .env}
  MILLRACE_STORAGE_BUDGET: 8GiB
  MILLRACE_HEALTH_LISTEN: 127.0.0.1:8097

x-image: &image
  build:
    context: .
    dockerfile: deploy/Dockerfile
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-service: &service
  <<: *image
  environment: *settings
  restart: unless-stopped
  # A consumer gives its workers 10 s.
  stop_grace_period: 30s
  healthcheck:
    test: [CMD, millrace, serve, probe]
    interval: 5s
    timeout: 5s
    start_period: 30s
  depends_on:
    nats: { condition: service_healthy }
    postgres: { condition: service_healthy }
    couchbase-init: { condition: service_completed_successfully }

services:
  api:
    <<: *service
    command: [serve, api]
    environment:
      <<: *settings
      MILLRACE_API_LISTEN: 0.0.0.0:8096
      # Under this name it also serves the commands of docker compose exec.
      MILLRACE_PASSWORD: ${MILLRACE_PASSWORD:?put it in .env}
    ports: ["127.0.0.1:8096:8096"]
    volumes: ["./examples:/examples:ro", "./deploy/sample:/sample:ro"]

  producer:
    <<: *service
    command: [serve, producer]

  scheduler:
    <<: *service
    command: [serve, scheduler]

  consumer:
    <<: *service
    command: [serve, consumer]
    depends_on:
      # Without this, up --wait would take the end of samples for a failure.
      samples: { condition: service_completed_successfully }

  samples:
    <<: *image
    command: [doc, load, geoip, /examples/enrich/docs.jsonl]
    environment:
      MILLRACE_URL: http://api:8096
      MILLRACE_PASSWORD: ${MILLRACE_PASSWORD:?put it in .env}
    volumes: ["./examples:/examples:ro"]
    healthcheck: { disable: true }
    depends_on:
      api: { condition: service_healthy }

  nats:
    image: nats:2.15.3-alpine
    command: [--config, /etc/nats/millrace/single.conf]
    environment:
      # NATS parses a variable's value, so a token that starts with a digit needs quotes.
      NATS_TOKEN: '"${NATS_TOKEN:?put it in .env}"'
    volumes: ["./deploy/nats:/etc/nats/millrace:ro", "nats:/data"]
    restart: unless-stopped
    stop_grace_period: 30s
    healthcheck:
      # The full check never passes again once a power cut has left a stream half made.
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8222/healthz?js-server-only=true"]
      interval: 5s
      timeout: 5s
      start_period: 60s

  postgres:
    image: postgres:17.6-alpine
    command: [postgres, -c, wal_level=logical]
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put it in .env}
    ports: ["127.0.0.1:5432:5432"]
    volumes: ["./deploy/postgres:/docker-entrypoint-initdb.d:ro", "postgres:/var/lib/postgresql/data"]
    restart: unless-stopped
    healthcheck:
      # Until it has been initialised, the server does not listen on TCP.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=millrace]
      interval: 5s
      timeout: 5s
      start_period: 60s

  couchbase:
    image: couchbase:community-7.6.2
    ports: ["127.0.0.1:8091:8091", "127.0.0.1:8093:8093", "127.0.0.1:11210:11210"]
    volumes: ["couchbase:/opt/couchbase/var"]
    restart: unless-stopped
    stop_grace_period: 60s
    healthcheck:
      test: [CMD, curl, --fail, --silent, --output, /dev/null, "http://127.0.0.1:8091/ui/index.html"]
      interval: 5s
      timeout: 5s
      start_period: 120s

  couchbase-init:
    image: couchbase:community-7.6.2
    entrypoint: [bash, /init/init.sh]
    environment:
      COUCHBASE_URL: http://couchbase:8091
      COUCHBASE_PASSWORD: ${COUCHBASE_PASSWORD:?put it in .env}
    volumes: ["./deploy/couchbase:/init:ro"]
    depends_on:
      couchbase: { condition: service_healthy }

volumes:
  couchbase:
  nats:
  postgres:
