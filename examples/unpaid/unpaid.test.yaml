cases:
  - name: inserts a reminder when the payment is due
    steps:
      - update: &order {id: 7, doc: {id: 7, paid: false, pay_by: "2030-01-04T00:00:00Z"}}
      - advance: 71h
      - expect: {queries: []}
      - advance: 1h
      - expect:
          queries: [{statement: INSERT INTO reminders, params: {id: 7}}]

  - name: paying cancels the reminder
    steps:
      - update: *order
      - update: {id: 7, doc: {id: 7, paid: true}}
      - expect: {timers: []}
