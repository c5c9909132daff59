// @table orders
//
// A new order starts a reminder for when its payment is due. Paying or deleting the
// order cancels that, and a new pay_by moves it.
function OnUpdate(order, meta) {
  if (order.paid) {
    cancelTimer(remind, meta.id);
  } else {
    createTimer(remind, new Date(order.pay_by), meta.id, order.id);
  }
}

function OnDelete(meta) {
  cancelTimer(remind, meta.id);
}

// A timer can fire twice, or just as the order is paid. The statement allows for both.
function remind(id) {
  INSERT INTO reminders (order_id, email)
    SELECT id, email FROM orders WHERE id = $id AND NOT paid
    ON CONFLICT DO NOTHING;
}
