// Writes a notice three days before a trial expires. Extending the trial moves
// the timer, since its reference is the trial's key. Paying or leaving cancels it.
function OnUpdate(doc, meta) {
  if (doc.type === "trial" && meta.expiry_date) {
    const threeDays = 3 * 24 * 60 * 60 * 1000;
    const trial = { key: meta.id, ends: meta.expiry_date };
    createTimer(remind, new Date(meta.expiry_date - threeDays), meta.id, trial);
  } else {
    cancelTimer(remind, meta.id);
  }
}

function OnDelete(meta) {
  cancelTimer(remind, meta.id);
}

// A timer can fire twice. The notice's key makes that harmless.
function remind(trial) {
  const account = accounts[trial.key];
  if (account?.type !== "trial") return;

  notices["notice::" + trial.key] = { to: account.email, trial_ends: trial.ends };
}
