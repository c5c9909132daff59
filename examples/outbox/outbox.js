// Sends each row of an outbox to a webhook, and then deletes it. The application inserts
// the row in the transaction that it tells of, so nothing is sent for one that rolls back.
function OnUpdate(message, meta) {
  const response = curl("POST", webhook, {
    path: "/" + message.topic,
    // A message can be sent twice. This lets the receiver tell.
    headers: { "Idempotency-Key": meta.id },
    body: message.payload,
  });
  // After retry_count more attempts the message is a dead letter, and its row stays.
  if (response.status >= 300) throw new Error("the webhook said " + response.status);

  delete outbox[meta.id];
}
