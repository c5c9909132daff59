// Moves each customer who is no longer active to the archive. The copy comes
// first, so a crash between the two steps repeats the move and loses nothing.
function OnUpdate(doc, meta) {
  if (doc.type !== "customer") return;

  if (doc.active === false) {
    archive[meta.id] = doc;
    delete customers[meta.id];
  }
}
