function OnUpdate(doc, meta) {
  if (!meta.id.startsWith("copy")) return;
  const run = begin(meta, doc);
  if (!doc.fail) dst[meta.id] = doc;
  end(run);
  if (doc.fail) throw new Error("failed on v" + doc.v);
}

function OnDelete(meta) {
  if (!meta.id.startsWith("copy")) return;
  const run = begin(meta);
  delete dst[meta.id];
  end(run);
}
