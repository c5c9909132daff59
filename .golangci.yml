version: "2"

linters:
  default: standard
  enable:
    - depguard
    - misspell
    - unconvert
  settings:
    depguard:
      # Paths start at this file, so that the name of a folder above the checkout exempts nothing.
      rules:
        services:
          files:
            - $all
            - "!$test"
            - "!${config-path}/{producer,consumer,scheduler}/**"
            - "!${config-path}/{cmd,internal/stack,internal/serve,internal/functest}/**"
          deny:
            - { pkg: millrace/producer, desc: only the wiring knows the services }
            - { pkg: millrace/consumer, desc: only the wiring knows the services }
            - { pkg: millrace/scheduler, desc: only the wiring knows the services }
        producer:
          files: ["${config-path}/producer/**"]
          deny:
            - { pkg: millrace/consumer, desc: services meet only in JetStream }
            - { pkg: millrace/scheduler, desc: services meet only in JetStream }
            - { pkg: millrace/internal/functest, desc: it imports the consumer }
        consumer:
          files: ["${config-path}/consumer/**"]
          deny:
            - { pkg: millrace/producer, desc: services meet only in JetStream }
            - { pkg: millrace/scheduler, desc: services meet only in JetStream }
        scheduler:
          files: ["${config-path}/scheduler/**"]
          deny:
            - { pkg: millrace/producer, desc: services meet only in JetStream }
            - { pkg: millrace/consumer, desc: services meet only in JetStream }
            - { pkg: millrace/internal/functest, desc: it imports the consumer }
        schema:
          files: ["${config-path}/schema/**"]
          deny:
            - { pkg: millrace/, desc: schema imports nothing of ours }
        engine:
          files: [$all, "!${config-path}/internal/script/**"]
          deny:
            - { pkg: github.com/dop251/, desc: only internal/script knows the engine }
        database:
          files: [$all, "!$test", "!${config-path}/{internal/store,internal/sandbox,cmd/bench}/**"]
          deny:
            - { pkg: database/sql, desc: only internal/store talks to a database }
            - { pkg: github.com/couchbase, desc: only internal/store talks to a database }
            - { pkg: github.com/jackc/, desc: only internal/store talks to a database }
        sandbox:
          files: ["${config-path}/internal/sandbox/**", "!$test"]
          list-mode: lax
          allow: [github.com/couchbase/gocbcore/v10/memd]
          deny:
            - { pkg: database/sql, desc: the sandbox is a server and no client }
            - { pkg: github.com/couchbase, desc: the sandbox is a server and no client }
            - { pkg: github.com/jackc/, desc: the sandbox is a server and no client }
        pebble:
          files: [$all, "!$test", "!${config-path}/internal/sandbox/engine/**"]
          list-mode: lax
          allow: [github.com/cockroachdb/pebble/v2/vfs]
          deny:
            - { pkg: github.com/cockroachdb/pebble, desc: only the sandbox's engine opens Pebble }

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
