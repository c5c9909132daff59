// Publishes a draft once it has gone unedited for two seconds. Each edit
// overwrites the draft's one timer, so a burst of edits is published once.
function OnUpdate(doc, meta) {
  createTimer(publish, new Date(Date.now() + 2000), meta.id, meta.id);
}

function OnDelete(meta) {
  createTimer(publish, new Date(), meta.id, meta.id);
}

function publish(key) {
  const draft = drafts[key];
  if (draft === undefined) {
    delete published[key];
  } else {
    published[key] = draft;
    log("published", key);
  }
}
