cases:
  - name: copies an inactive customer, and only then deletes it
    steps:
      - update: {id: c, doc: {type: customer, active: true}}
      - expect: {writes: []}
      - update: {id: c, doc: {type: customer, active: false}}
      - expect:
          writes:
            - {in: archive, id: c, doc: {type: customer, active: false}}
            - {in: customers, id: c, deleted: true}

  - name: keeps a customer who has come back meanwhile
    steps:
      - update: {id: c, doc: {type: customer, active: false}, late: true}
      - update: {id: c, doc: {type: customer, active: true}}
      - expect:
          documents: [{id: c, doc: {type: customer, active: true}}]
