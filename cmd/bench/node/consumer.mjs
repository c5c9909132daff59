// The baseline of the drain cases: a pull consumer that parses each message,
// calls the same handler as millrace, and acknowledges in batches.
// With SHOW set, it prints the handler's results in place of its own speed.
import { AckPolicy, jetstreamManager } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";

const { NATS_URL, NATS_TOKEN, STREAM = "", COUNT, HANDLER, SHOW } = process.env;
const count = Number(COUNT);
const ackEvery = 500;

/** @type {(doc: unknown, meta: {id: string}) => unknown} */
const onUpdate = new Function(`"use strict"; ${HANDLER}; return OnUpdate;`)();

const connection = await connect({ servers: NATS_URL, token: NATS_TOKEN });
const manager = await jetstreamManager(connection);
await manager.consumers.add(STREAM, { durable_name: "node", ack_policy: AckPolicy.All, max_ack_pending: -1 });
const consumer = await manager.jetstream().consumers.get(STREAM, "node");

let handled = 0;
const began = performance.now();
const messages = await consumer.consume({
  max_messages: 10000,
  callback(message) {
    const result = onUpdate(message.json(), { id: message.subject });
    if (SHOW) console.log(JSON.stringify(result));
    if (++handled % ackEvery === 0 || handled === count) message.ack();
    if (handled === count) messages.stop();
  },
});
await messages.closed();
await connection.flush();
if (!SHOW) console.log(JSON.stringify({ handled, seconds: (performance.now() - began) / 1000 }));
await connection.close();
