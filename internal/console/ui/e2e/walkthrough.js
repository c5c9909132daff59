import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { password, start } from "./rig.js";
import { userOf } from "./user.js";

const beers = 7303;
const markup = `<img src=x onerror=alert(1)><b id="injected">bold</b>`;
const serial = "9007199254740993";

const lines = (documents) => documents.map(([id, doc]) => `{"id": ${JSON.stringify(id)}, "doc": ${doc}}\n`).join("");

const faultyCode = `function OnUpdate(doc, meta) {
    log("pricing", meta.id, doc.note);
    const total = doc.price.amount * doc.quantity;
    doc.total = total;
    src[meta.id] = doc;
    createTimer(remind, new Date(Date.now() + 3600 * 1000), meta.id, {note: doc.note, total});
}

function remind(context) {
    log("still open", context.total);
}
`;
const fixedCode = faultyCode.replace("doc.price.amount", "(doc.price?.amount ?? 7)");

export async function walkThrough(t) {
  const { context, page, link, origin, api, faults } = await start(t);
  const user = userOf(page);
  const { role, click, follow, tab, fill, sees, confirm, write, take, picture } = user;
  const saved = () => page.getByText(/Unsaved edits|Saving…/).waitFor({ state: "detached" });

  // Each step begins where the last has ended.
  let intact = true;
  async function step(name, run) {
    await t.test(name, { skip: !intact && "an earlier step has failed" }, async () => {
      intact = false;
      await run().catch(async (error) => {
        await picture("failure");
        assert.fail([error.stack, ...faults, await page.locator("body").ariaSnapshot()].join("\n"));
      });
      assert.equal(await page.locator("#injected").count(), 0, "text has become markup");
      assert.deepEqual(faults, []);
      intact = true;
    });
  }

  await step("dev's link signs in", async () => {
    await api("POST", "/keyspaces?keyspace=beer-sample");
    await api("POST", "/documents?keyspace=beer-sample", lines(Array.from({ length: beers }, (_, i) => [`beer_${i}`, "{}"])));
    await page.goto(link);
    await sees("No functions yet");
    await page.waitForURL(`${origin}/#/`);
    assert.equal(await page.evaluate(() => document.cookie), "");
  });

  await step("a function is added", async () => {
    await follow("Add function");
    await fill("Name", "my_evt_function");
    await fill("Description", "A simple Eventing Function only prints IDs");
    await role("combobox", "Source bucket").selectOption("beer-sample");
    await click("New keyspace for Metadata");
    await fill("Bucket", "rr100");
    await fill("Scope", "eventing");
    await fill("Collection", "metadata");
    await confirm("Create keyspace");
    await click("Create function");
    await sees("The code compiles.");
    const { depcfg } = JSON.parse(await api("GET", "/functions/my_evt_function"));
    assert.deepEqual([depcfg.source_bucket, depcfg.metadata_bucket, depcfg.metadata_scope], ["beer-sample", "rr100", "eventing"]);
  });

  await step("it is deployed, and handles and logs every document", async () => {
    await take("Deploy", "deployed");
    await tab("Status");
    await sees("7,303 handled");
    await tab("Log");
    await sees("changed", role("log", "Log"));
    await picture("log");
    await click("Read further back");
    await sees("Showing the last 7,303 lines");
    await role("log", "Log").press("Home");
    await sees("New lines are held back");
    await page.waitForFunction(() => document.querySelector("[role=log]").scrollTop === 0);
    await sees((await api("GET", "/functions/my_evt_function/log?size=1000000")).match(/"beer_\d+"/)[0], role("log", "Log"));
    await click("Follow");
  });

  await step("it is paused and resumed, and misses nothing", async () => {
    await take("Pause", "paused");
    await api("PUT", "/document?keyspace=beer-sample&key=During.the.pause", "{}");
    await take("Resume", "deployed");
    await fill("Search the log", "during.THE.pause");
    await sees("Found in 1 of");
    await sees("During.the.pause", role("log", "Log"));
  });

  await step("it is exported and undeployed", async () => {
    const [download] = await Promise.all([page.waitForEvent("download"), click("Export")]);
    assert.equal(JSON.parse(readFileSync(await download.path()))[0].appname, "my_evt_function");
    await take("Undeploy", "undeployed");
  });

  await step("it is deleted", async () => {
    await click("Delete");
    await confirm("Delete function");
    await sees("No functions yet");
  });

  const order = `/document?keyspace=shop&key=${encodeURIComponent(markup)}`;
  await step("a failure leaves a dead letter", async () => {
    await api("POST", "/keyspaces?keyspace=shop");
    const orders = Array.from({ length: 12 }, (_, i) => [
      `order::${i}`,
      `{"price": {"amount": 5}, "quantity": ${i}, "note": "ring"}`,
    ]);
    await api("POST", "/documents?keyspace=shop", lines(orders));
    await api("PUT", order, `{"serial": ${serial}, "quantity": 6, "note": ${JSON.stringify(markup)}}`);
    await follow("Add function");
    await fill("Name", "pricing");
    await role("combobox", "Source bucket").selectOption("shop");
    await role("combobox", "Metadata bucket").selectOption("rr100");
    await role("radio", "Enrich in place").check();
    await click("Create function");
    await write("Code", faultyCode.replace("= total", "= = total"));
    await sees("Line 4", role("status", "Compilation"));
    await write("Code", faultyCode);
    await click("Save");
    await saved();
    await take("Deploy", "deployed");

    await tab("Dead letters");
    const letter = role("region", "Dead letter");
    for (const text of [markup, "TypeError", "at OnUpdate", serial]) await sees(text, letter);
    await picture("dead-letters");
    await tab("Log");
    await fill("Search the log", "<img src=x");
    await sees("onerror=alert(1)>", role("log", "Log"));
    await picture("log-search");
  });

  await step("the function is fixed from the letter, which is then retried", async () => {
    await tab("Dead letters");
    await follow("Try or debug");
    await click("Try it");
    await sees("Failed", role("status", "Outcome"));
    await write("Code", fixedCode);
    await click("Try it");
    await sees("Succeeded", role("status", "Outcome"));
    assert.doesNotMatch(await api("GET", order), /total/, "a try writes nothing");
    await click("Save");
    await confirm("Save and restart");
    await saved();
    await tab("Dead letters");
    await click("Retry");
    await sees("No dead letters");
    assert.match(await api("GET", order), new RegExp(`"serial": ?${serial},.*"total":42`));
  });

  await step("timers are listed and cancelled", async () => {
    await tab("Timers");
    await sees("13 timers");
    await sees(markup, role("table", "Timers"));
    await picture("timers");
    await click("Cancel order::3");
    await confirm("Cancel timer");
    await sees("12 timers");
  });

  await step("a document is edited, and shows the function's write-back", async () => {
    await follow("Documents");
    await follow(markup);
    await sees(serial, role("textbox", "Document"));
    await role("textbox", "Document").getByText("6", { exact: true }).dblclick();
    await page.keyboard.type("10");
    await click("Save");
    await sees('"total": 70', role("textbox", "Document"));
    assert.match(await api("GET", order), new RegExp(`"serial":${serial},"quantity":10,`));
    await picture("documents");

    await write("Document", "{}");
    await api("PUT", order, `{"quantity": 2, "note": "newer"}`);
    await sees("has been changed since you began");
    assert.ok(await role("button", "Save").isDisabled());
    await picture("documents-stale");
    await click("Discard edits");
    await sees('"total": 14', role("textbox", "Document"));
  });

  await step("a new document's dead letter is dropped", async () => {
    await click("New document");
    await fill("Key", "empty");
    await write("Body", "null");
    await confirm("Create document");
    await sees("null", role("textbox", "Document"));
    await role("list", "Functions that listen here").getByRole("link", { name: "pricing" }).click();
    await tab("Dead letters");
    await click("Drop");
    await confirm("Drop for good");
    await sees("No dead letters");
    await follow("Documents");
  });

  await step("the debugger stops at a breakpoint, and shows a variable", async () => {
    await follow("order::9");
    await sees("order::9", role("region", "Open document"));
    await follow("Try or debug");
    await sees("for a breakpoint");
    await page.locator(".cm-lineNumbers").getByText("4", { exact: true }).click();
    await click("Debug");
    await sees("Paused at a breakpoint, line 4", role("status", "Debugger state"));
    await sees("total: 45", role("region", "Variables"));
    await picture("debugger");
    await click("Continue");
    await role("button", "Try it").waitFor();
  });

  await step("a save over a newer edit is refused", async () => {
    await write("Code", `${fixedCode}// older\n`);
    await api("POST", "/functions/pricing/settings", `{"description": "newer"}`);
    await click("Save");
    await sees("There is a newer version");
    await confirm("Cancel");
    assert.equal(await api("GET", "/functions/pricing/appcode"), fixedCode);
    await click("Discard");
    await confirm("Discard edits");
  });

  await step("a sign-out ends the cookie, and the form signs in", async () => {
    const cookies = await context.cookies();
    await Promise.all([page.waitForEvent("load"), click("Sign out")]);
    await context.addCookies(cookies);
    await page.reload();
    await fill("User", "admin");
    await fill("Password", password);
    await page.keyboard.press("Enter");
    await user.awaitState("deployed");
  });
}
