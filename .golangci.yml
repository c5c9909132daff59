version: "2"

linters:
  default: standard
  enable:
    - depguard
    - misspell
    - unconvert
  settings:
    depguard:
      rules:
        services:
          files: ["**/producer/*.go", "**/consumer/*.go", "**/scheduler/*.go"]
          deny:
            - { pkg: millrace/producer, desc: services meet only in JetStream }
            - { pkg: millrace/consumer, desc: services meet only in JetStream }
            - { pkg: millrace/scheduler, desc: services meet only in JetStream }
        schema:
          files: ["**/schema/*.go"]
          deny:
            - { pkg: millrace/, desc: schema imports nothing of ours }
        engine:
          files: ["$all", "!**/internal/script/**"]
          deny:
            - { pkg: github.com/dop251/goja, desc: only internal/script knows the engine }
        database:
          files: ["$all", "!$test", "!**/internal/store/**", "!**/internal/sandbox/**", "!**/cmd/bench/**"]
          deny:
            - { pkg: github.com/couchbase/gocbcore, desc: only internal/store talks to a database }
            - { pkg: github.com/jackc, desc: only internal/store talks to a database }

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
