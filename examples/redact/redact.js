// Keeps a copy of each profile that is safe to share with a partner. It names
// the fields to copy, so a sensitive field that is added later stays private.
// The copy has the profile's key, which is all that OnDelete gets to know.
function OnUpdate(doc, meta) {
  if (doc.type !== "master_profile") return;

  shared[meta.id] = {
    type: "shared_profile",
    id: doc.id,
    nickname: doc.nickname,
    basic_profile: doc.basic_profile,
    timezone: doc.timezone,
  };
}

function OnDelete(meta) {
  delete shared[meta.id];
}
