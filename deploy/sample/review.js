// Asks for a review of each GeoIP range that has not changed for a day. The documents
// are in Couchbase, and the timers are rows in PostgreSQL.
function OnUpdate(doc, meta) {
  if (doc.type !== "ip_country_map") return;

  createTimer(review, new Date(Date.now() + 24 * 60 * 60 * 1000), meta.id, { key: meta.id });
}

function OnDelete(meta) {
  cancelTimer(review, meta.id);
}

function review(range) {
  log("due for review:", range.key);
}
