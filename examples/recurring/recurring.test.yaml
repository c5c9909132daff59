cases:
  - name: runs at once and then each hour, until the job is deleted
    steps:
      - update: {id: job, doc: {every_seconds: 3600}}
      - advance: 1d
      - expect:
          documents: [{in: runs, id: job, doc: {count: 25}}]
          timers: [{due: 2030-01-02T01:00:00Z}]
      - delete: {id: job}
      - advance: 1h
      - expect: {writes: [], timers: []}
