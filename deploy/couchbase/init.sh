#!/usr/bin/env bash
# Makes a new Couchbase node a cluster, with the keyspaces of examples/enrich. It may be repeated.
set -euo pipefail
: "${COUCHBASE_URL:?}" "${COUCHBASE_PASSWORD:?}"

# The password reaches curl through pipes, which keeps it out of the process list.
credentials=$(printf 'admin:%s' "$COUCHBASE_PASSWORD" | base64 | tr -d '\n')
call() {
  local path=$1
  shift
  curl --fail --silent --show-error --max-time 60 --header @<(echo "Authorization: Basic $credentials") "$@" "$COUCHBASE_URL$path"
}

# ensure TEXT LIST_PATH CREATE_PATH CURL_ARGUMENT... creates something until the list shows TEXT.
ensure() {
  local text=$1 list=$2
  shift 2
  for _ in {1..60}; do
    [[ $(call "$list" 2>/dev/null) != *"$text"* ]] || return 0
    call "$@" < <(printf %s "$COUCHBASE_PASSWORD") >/dev/null || true
    sleep 1
  done
  echo "gave up on $1: is COUCHBASE_PASSWORD the one that this volume was made with?" >&2
  return 1
}

buckets=/pools/default/buckets
if [[ $(call $buckets 2>/dev/null) != *'"geoip"'* ]]; then
  ensure '"nodes"' /pools/default /clusterInit -d username=admin --data-urlencode password@- \
    -d services=kv,index,n1ql -d memoryQuota=1024 -d indexMemoryQuota=256 -d port=SAME -d sendStats=false
  ensure forestdb /settings/indexes /settings/indexes -d storageMode=forestdb
  # One node can hold no replica.
  ensure '"geoip"' $buckets $buckets -d name=geoip -d bucketType=couchbase -d ramQuota=256 -d replicaNumber=0
fi
ensure '"eventing"' $buckets/geoip/scopes $buckets/geoip/scopes -d name=eventing
ensure '"metadata"' $buckets/geoip/scopes $buckets/geoip/scopes/eventing/collections -d name=metadata

for _ in {1..120}; do
  [[ $(call $buckets/geoip) != *'"status":"healthy"'* ]] || exit 0
  sleep 1
done
echo "the bucket geoip has not warmed up" >&2
exit 1
