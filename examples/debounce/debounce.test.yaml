cases:
  - name: publishes a burst of edits once
    steps:
      - update: {id: page, doc: {text: one}}
      - advance: 1500ms
      - update: {id: page, doc: {text: two}}
      - advance: 1999ms
      - expect: {writes: []}
      - advance: 1ms
      - expect:
          writes: [{in: published, id: page, doc: {text: two}}]

  - name: withdraws a draft that expires
    given:
      documents:
        - {id: page, doc: {text: one}}
        - {in: published, id: page, doc: {text: one}}
    steps:
      - expire: {id: page}
      - expect:
          writes: [{in: published, id: page, deleted: true}]
