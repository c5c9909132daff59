cases:
  - name: sends a row until the webhook takes it, and then deletes it
    given:
      curl: [{status: 503}, {status: 204}]
    steps:
      - update: &placed {id: 1, doc: {id: 1, topic: order.placed, payload: {order: 1}}}
      - expect:
          curl:
            - &call
              method: POST
              url: http://127.0.0.1:8099/hooks/order.placed
              headers: {Idempotency-Key: 1}
              body: {order: 1}
            - *call
          writes: [{id: 1, deleted: true}]

  - name: keeps a row that the webhook refuses
    given:
      curl: [{status: 500}]
    steps:
      - update: *placed
      - expect:
          errors: [the webhook said 500]
          writes: []
