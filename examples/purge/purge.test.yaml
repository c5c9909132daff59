cases:
  - name: deletes a session with no expiry
    steps:
      - update: {id: s, doc: {type: session}}
      - expect:
          writes: [{id: s, deleted: true}]
          logs: ['"purged" "s"']

  - name: keeps other documents, and sessions that expire
    steps:
      - update: {id: s, doc: {type: session}, expiry: 1h}
      - update: {id: limits, doc: {type: settings}}
      - expect: {writes: []}
