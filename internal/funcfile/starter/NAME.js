// Runs on every change to a document of the source. NAME.yaml says what src and dst are.
function OnUpdate(doc, meta) {
  if (doc.type !== "order") return;

  dst[meta.id] = { customer: doc.customer, total: doc.price * doc.quantity };
  log("summed", meta.id);
}

function OnDelete(meta) {
  delete dst[meta.id];
}
