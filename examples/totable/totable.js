// Mirrors a Couchbase collection's products to a PostgreSQL table, deletions included.
// Some fields become columns, and the rest stay JSON.
function OnUpdate(doc, meta) {
  if (doc.type !== "product") {
    // It may have been one.
    delete products[meta.id];
    return;
  }
  const { type, name, price, tags, ...details } = doc;
  products[meta.id] = { name, price, tags, details };
}

function OnDelete(meta) {
  delete products[meta.id];
}
