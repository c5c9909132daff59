now: 2030-01-01T00:00:00Z
cases:
  - name: writes a notice three days before the trial ends
    steps:
      - update: {id: a, doc: {type: trial, email: one@example.com}, expiry: 10d}
      - advance: 6d
      - expect:
          writes: []
          timers: [{callback: remind, reference: a, due: 2030-01-08T00:00:00Z}]
      - advance: 1d
      - expect:
          writes:
            - {in: notices, id: "notice::a", doc: {to: one@example.com, trial_ends: "2030-01-11T00:00:00.000Z"}}
          timers: []

  - name: paying cancels the notice
    steps:
      - update: {id: a, doc: {type: trial}, expiry: 10d}
      - update: {id: a, doc: {type: paid}}
      - expect: {timers: []}
