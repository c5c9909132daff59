// Every session should expire. This deletes those that were written without an
// expiry, with no index and no query. Undeploy it once it has caught up.
function OnUpdate(doc, meta) {
  if (doc.type !== "session") return;

  if (meta.expiration === 0) {
    delete src[meta.id];
    log("purged", meta.id);
  }
}
