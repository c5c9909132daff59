import assert from "node:assert/strict";
import { test } from "node:test";
import { skip, start } from "./rig.js";
import { userOf } from "./user.js";

const first = `function OnUpdate(doc, meta) { log("first", meta.id); }\n`;
const second = first.replace("first", "second");

test("editing a running function", { skip, timeout: 600_000 }, async (t) => {
  const { page, link, origin, api, faults } = await start(t);
  const { role, click, follow, tab, fill, sees, confirm, write, awaitState } = userOf(page);
  const stored = async () => JSON.parse(await api("GET", "/functions/f"));
  const status = async () => JSON.parse(await api("GET", "/status/f")).app;

  for (const keyspace of ["source", "metadata"]) await api("POST", `/keyspaces?keyspace=${keyspace}`);
  const curl = [{ value: "hook", hostname: origin, auth_type: "bearer", bearer_key: "secret" }];
  const settings = { deployment_status: true, processing_status: true, unheard_of: { a: 1 } };
  const depcfg = { source_bucket: "source", metadata_bucket: "metadata", curl };
  await api("POST", "/functions/f", JSON.stringify({ appname: "f", appcode: first, depcfg, settings }));
  await page.goto(link);
  await follow("f");
  await awaitState("deployed");

  await t.test("a version that cannot start is taken back, and its text stays", async () => {
    await tab("Code");
    await write("Code", `${first}function OnDeploy() { throw new Error("refused"); }`);
    await click("Save");
    await confirm("Save and restart");
    await sees("The previous version is running again");
    assert.equal((await stored()).appcode, first);
    assert.equal((await status()).composite_status, "deployed");
    await follow("Functions");
    await sees("Leave without saving?");
    await confirm("Cancel");
    await sees("OnDeploy", role("textbox", "Code"));
    assert.deepEqual(faults.splice(0), []);
  });

  await t.test("a save over a newer version keeps what was not edited", async () => {
    await write("Code", second);
    await tab("Settings");
    await fill("Retries", "3");
    await api("POST", "/functions/f/settings", `{"description": "theirs"}`);
    await click("Save");
    await confirm("Save over it");
    await confirm("Save and restart");
    await sees("Saved f.");
    const { appcode, settings } = await stored();
    assert.deepEqual([appcode, settings.retry_count, settings.description, settings.unheard_of], [second, 3, "theirs", { a: 1 }]);
    assert.equal((await status()).missing_secrets, undefined);
    assert.match(faults.shift(), /status of 412/);
  });

  await t.test("a rollback brings the first code back, which a preview then runs", async () => {
    await api("PUT", "/document?keyspace=source&key=k", "{}");
    await api("GET", "/functions/f/wait");
    await tab("Versions");
    await follow("Version 1");
    await sees("first", role("textbox", "Code of version 1"));
    await click("Roll back to this");
    await confirm("Roll back function");
    await sees("f has the definition of version 1.");
    await tab("Replay");
    await role("combobox", "From").selectOption("catch-up");
    await click("Preview");
    await sees('"first" "k"', role("table", "Effects"));
    assert.deepEqual(faults, []);
  });
});
