
function begin(meta, doc) {
  const run = { ...doc, Key: meta.id, ID: Math.random().toString(36).slice(2), Began: Date.now(), Delete: !doc, CAS: meta.cas };
  curl("POST", witness, { body: run });
  return run;
}

function end(run) {
  run.Ended = Date.now();
  curl("POST", witness, { body: run });
}
