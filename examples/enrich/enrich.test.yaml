cases:
  - name: adds the range as numbers, once, and keeps a 64-bit id
    steps:
      - update:
          id: range::2
          doc: {type: ip_country_map, ip_start: 203.0.113.0, ip_end: 203.0.113.255, feed_id: 9007199254740993}
      - expect:
          writes:
            - id: range::2
              doc:
                type: ip_country_map
                ip_start: 203.0.113.0
                ip_end: 203.0.113.255
                feed_id: 9007199254740993
                ip_num_start: 3405803776
                ip_num_end: 3405804031

  - name: never replaces a newer version
    steps:
      - update: {id: r, doc: {type: ip_country_map, ip_start: 0.0.0.1, ip_end: 0.0.0.2}, late: true}
      - update: {id: r, doc: {type: retired}}
      - expect:
          writes: []
          documents: [{id: r, doc: {type: retired}}]

  - name: fails on a bad address
    steps:
      - update: {id: r, doc: {type: ip_country_map, ip_start: 7.12.60, ip_end: 7.62.60.9}}
      - expect:
          errors: ["not an IPv4 address: 7.12.60"]
          writes: []
