function OnUpdate(doc, meta) {
  if (!meta.id.startsWith("order") && !meta.id.startsWith("alarm")) return;
  const run = begin(meta, doc);
  if (meta.id.startsWith("order")) {
    doc.enriched = doc.v;
    src[meta.id] = doc;
  } else {
    createTimer(ring, new Date(run.Began + doc.delay), meta.id, { Key: meta.id, ArmedBy: run.ID });
  }
  end(run);
}

function OnDelete(meta) {
  if (!meta.id.startsWith("order") && !meta.id.startsWith("alarm")) return;
  const run = begin(meta);
  run.Cancelled = meta.id.startsWith("alarm") && cancelTimer(ring, meta.id);
  end(run);
}

function ring(context) {
  context.At = Date.now();
  curl("POST", witness, { body: context });
}
