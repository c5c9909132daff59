// Runs each job at its own interval, for as long as its document exists.
function OnUpdate(doc, meta) {
  createTimer(runJob, new Date(), meta.id, { key: meta.id, due: Date.now() });
}

function runJob({ key, due }) {
  const job = jobs[key];
  if (!(job?.every_seconds > 0)) return;

  // Re-arming comes first, so that a failure below does not end the chain.
  // Counting from the due time avoids drift, and skips runs that a pause missed.
  const every = job.every_seconds * 1000;
  const next = due + every * (Math.floor((Date.now() - due) / every) + 1);
  createTimer(runJob, new Date(next), key, { key, due: next });

  couchbase.increment(runs, { id: key });
}
