cases:
  - name: shares only the named fields, until the profile is deleted
    steps:
      - update:
          id: p
          doc: {type: master_profile, id: 1, nickname: one, basic_profile: {}, timezone: -7, phone: 555-0101}
      - delete: {id: p}
      - expect:
          writes:
            - {in: shared, id: p, doc: {type: shared_profile, id: 1, nickname: one, basic_profile: {}, timezone: -7}}
            - {in: shared, id: p, deleted: true}
