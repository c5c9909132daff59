# Where NAME.js listens, and what it can reach. A keyspace is BUCKET or BUCKET.SCOPE.COLLECTION.
source: default
metadata: default.eventing.metadata

bindings:
  src: {keyspace: default}
  dst: {keyspace: output, access: rw}
  # api: {url: "https://api.example.com/v1", bearer_key_env: API_TOKEN}
  # LIMIT: {constant: 100}

settings:
  dcp_stream_boundary: everything
