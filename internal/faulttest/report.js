
function begin(meta, doc) {
  // All deletions of a row have one CAS, so the deleted version tells them apart.
  const CAS = meta.before ? String(meta.before.v) : meta.cas;
  const run = { ...doc, Key: meta.id, ID: Math.random().toString(36).slice(2), Began: Date.now(), Delete: !doc, CAS };
  curl("POST", witness, { body: run });
  return run;
}

function end(run) {
  run.Ended = Date.now();
  curl("POST", witness, { body: run });
}
