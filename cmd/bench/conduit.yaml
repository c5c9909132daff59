version: "2.2"
pipelines:
  - id: bench
    status: running
    connectors:
      - id: in
        type: source
        plugin: builtin:postgres
        settings:
          url: ${BENCH_URL}
          tables: orders
          cdcMode: logrepl
          snapshotMode: never
          logrepl.slotName: conduit
          logrepl.publicationName: conduit
          logrepl.withAvroSchema: "false"
          sdk.batch.size: "1000"
          sdk.batch.delay: 1s
          sdk.schema.extract.key.enabled: "false"
          sdk.schema.extract.payload.enabled: "false"
      - id: out
        type: destination
        plugin: builtin:log
        settings:
          # It serialises each record at any level, and prints none at trace.
          level: ${BENCH_LEVEL}
          sdk.schema.extract.key.enabled: "false"
          sdk.schema.extract.payload.enabled: "false"
    processors:
      - id: parse
        plugin: json.decode
        settings:
          field: .Payload.After.doc
      - id: transform
        plugin: custom.javascript
        settings:
          script: "function process(record) { const row = record.Payload.After; ${BENCH_CODE} return record; }"
