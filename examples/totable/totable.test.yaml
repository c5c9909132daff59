cases:
  - name: makes a row of a product, until it stops being one
    steps:
      - update: {id: p, doc: {type: product, name: Kettle, price: 24.5, tags: [steel], litres: 1.7}}
      - update: {id: p, doc: {type: banner}}
      - expect:
          writes:
            - {in: products, id: p, doc: {name: Kettle, price: 24.5, tags: [steel], details: {litres: 1.7}}}
            - {in: products, id: p, deleted: true}
