// Prints what the two busiest pages cost. It goes by CPU time, which a busy machine changes little.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { skip, start } from "./rig.js";
import { userOf } from "./user.js";

const seconds = 10;

const definition = (appname, appcode) => ({
  appname,
  appcode,
  depcfg: { source_bucket: "source", metadata_bucket: "metadata" },
  settings: { deployment_status: true, processing_status: true },
});

async function deployed(t, definitions) {
  const rig = await start(t);
  for (const keyspace of ["source", "metadata"]) await rig.api("POST", `/keyspaces?keyspace=${keyspace}`);
  for (const one of definitions) {
    await rig.api("POST", "/functions", JSON.stringify(one));
    while (JSON.parse(await rig.api("GET", `/status/${one.appname}`)).app.composite_status !== "deployed") await sleep(50);
  }
  return rig;
}

/** Calls act at a steady rate, for some seconds. */
async function steadily(perSecond, act) {
  const began = performance.now();
  for (let i = 0; i < seconds * perSecond; i++) {
    await act(i);
    await sleep(began + ((i + 1) * 1000) / perSecond - performance.now());
  }
}

/** The share of the time that cpu, a count of seconds, has taken during work. */
async function share(cpu, work) {
  const [before, began] = [await cpu(), performance.now()];
  await work();
  return (((await cpu()) - before) * 1000) / (performance.now() - began);
}

const percent = (fraction) => `${Math.round(fraction * 100)}%`;

async function measurePage(t, { context, page, faults }, work) {
  const devtools = await context.newCDPSession(page);
  await devtools.send("Performance.enable");
  const metric = async (wanted) =>
    (await devtools.send("Performance.getMetrics")).metrics.find(({ name }) => name === wanted).value;
  const busy = await share(() => metric("ThreadTime"), work);
  await devtools.send("HeapProfiler.collectGarbage");
  const heap = Math.round((await metric("JSHeapUsedSize")) / 2 ** 20);
  t.diagnostic(`page: main thread ${percent(busy)} busy, heap ${heap} MiB, ${await metric("Nodes")} nodes`);
  assert.ok(busy < 0.5 && heap < 100);
  assert.deepEqual(faults, []);
}

test("the log at 10,000 lines a second", { skip }, async (t) => {
  const code = `function OnUpdate(doc, meta) { for (let i = 0; i < 1000; i++) log("an ordinary line about", meta.id, {line: i}); }`;
  const rig = await deployed(t, [definition("chatty", code)]);
  const user = userOf(rig.page);
  await rig.page.goto(rig.link);
  await user.follow("chatty");
  await user.tab("Log");
  for (const search of ["", "ordinary"]) {
    await user.fill("Search the log", search);
    await measurePage(t, rig, async () => {
      const began = performance.now();
      await steadily(10, (i) => rig.api("PUT", `/document?keyspace=source&key=key${search.length}_${i}`, "{}"));
      await user.sees(`key${search.length}_${seconds * 10 - 1}`, user.role("log", "Log"));
      t.diagnostic(
        `searching for "${search}": ${Math.round((seconds * 10_000 * 1000) / (performance.now() - began))} lines a second`,
      );
    });
  }
  await user.sees("Found in 50,000 of the last 50,000 lines");
});

test("the overview with 100 functions", { skip }, async (t) => {
  const functions = Array.from({ length: 100 }, (_, i) => definition(`function_${i}`, "function OnUpdate() {}"));
  const rig = await deployed(t, functions);
  const serverCPU = async () => Number((await rig.api("GET", "/../../metrics")).match(/^process_cpu_seconds_total (.*)/m)[1]);
  t.diagnostic(`server: ${percent(await share(serverCPU, () => sleep(seconds * 1000)))} of a core with no poll`);
  for (const perSecond of [1, 10]) {
    const times = [];
    const poll = async () => {
      const began = performance.now();
      await rig.api("GET", "/overview");
      times.push(Math.round(performance.now() - began));
    };
    const used = await share(serverCPU, () => steadily(perSecond, poll));
    times.sort((a, b) => a - b);
    t.diagnostic(
      `server: ${percent(used)} at ${perSecond} polls a second, median ${times[times.length / 2]} ms, most ${times.at(-1)} ms`,
    );
  }

  const user = userOf(rig.page);
  await rig.page.goto(rig.link);
  await user.sees("100 of 100 deployed");
  await measurePage(t, rig, () => steadily(2, (i) => rig.api("PUT", `/document?keyspace=source&key=k${i}`, "{}")));
  await user.sees("2,000 handled");
  await user.picture("overview-100");
});
