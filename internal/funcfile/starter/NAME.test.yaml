# Run these with: millrace test
cases:
  - name: sums an order
    steps:
      - update: {id: "order::1", doc: {type: order, customer: 7, price: 2.5, quantity: 4}}
      - expect:
          writes:
            - {in: dst, id: "order::1", doc: {customer: 7, total: 10}}
          logs: [summed]

  - name: leaves other documents alone
    steps:
      - update: {id: "customer::7", doc: {type: customer}}
      - expect: {writes: []}

  - name: removes the sum with its order
    given:
      documents:
        - {id: "order::1", doc: {type: order}}
        - {in: dst, id: "order::1", doc: {total: 10}}
    steps:
      - delete: {id: "order::1"}
      - expect:
          writes:
            - {in: dst, id: "order::1", deleted: true}
