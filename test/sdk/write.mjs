// Writes a document with the Node SDK, waits for the function, and prints what it made.
import { setTimeout } from "node:timers/promises";
import couchbase from "couchbase";

const [url, username, password] = process.argv.slice(2);
const cluster = await couchbase.connect(url, { username, password });
const ranges = cluster.bucket("geoip").defaultCollection();

await ranges.upsert("from-node", { type: "ip_country_map", ip_start: "7.12.60.1", ip_end: "7.62.60.9" });
let content;
while (!(content = (await ranges.get("from-node")).content).ip_num_start) await setTimeout(5);

console.log(JSON.stringify(content));
await cluster.close();
