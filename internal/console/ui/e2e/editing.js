import assert from "node:assert/strict";
import { password, start } from "./rig.js";
import { userOf } from "./user.js";

const first = `function OnUpdate(doc, meta) { log("first", meta.id); }\n`;
const second = first.replace("first", "second");

export async function editing(t) {
  const { page, origin, api, faults } = await start(t);
  const { role, click, follow, tab, fill, sees, confirm, write, take, awaitState } = userOf(page);
  const stored = async () => JSON.parse(await api("GET", "/functions/f"));
  const status = async () => JSON.parse(await api("GET", "/status/f")).app;
  /** Chromium logs a refusal as an error, whatever the page makes of it. */
  const assertRefused = (status) =>
    assert.deepEqual(
      faults.splice(0).map((fault) => fault.match(/status of (\d+)/)?.[1] ?? fault),
      [`${status}`],
    );

  for (const keyspace of ["source", "metadata"]) await api("POST", `/keyspaces?keyspace=${keyspace}`);
  const curl = [{ value: "hook", hostname: origin, auth_type: "bearer", bearer_key: "secret" }];
  const settings = { deployment_status: true, processing_status: true, unheard_of: { a: 1 } };
  const depcfg = { source_bucket: "source", metadata_bucket: "metadata", curl };
  await api("POST", "/functions/f", JSON.stringify({ appname: "f", appcode: first, depcfg, settings }));

  await t.test("a wrong password is refused", async () => {
    await page.goto(`${origin}/#/functions/f`);
    await fill("User", "admin");
    await fill("Password", "wrong");
    await click("Sign in");
    await sees("password is missing or wrong");
    await fill("Password", password);
    await click("Sign in");
    await awaitState("deployed");
    assertRefused(401);
  });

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

  await t.test("a save that loses a race is refused, and then keeps what was not edited", async () => {
    await write("Code", second);
    await tab("Settings");
    await fill("Retries", "3");
    const overtake = (route) => api("POST", "/functions/f/settings", `{"description": "theirs"}`).then(() => route.continue());
    await page.route(/\/revise/, overtake, { times: 1 });
    await click("Save");
    await confirm("Save over it");
    await confirm("Save and restart");
    await sees("Saved f.");
    const { appcode, settings } = await stored();
    assert.deepEqual([appcode, settings.retry_count, settings.description, settings.unheard_of], [second, 3, "theirs", { a: 1 }]);
    assert.equal((await status()).missing_secrets, undefined);
    assertRefused(412);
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

  await t.test("a deploy can start paused", async () => {
    await take("Undeploy", "undeployed");
    await click("Deploy");
    await role("checkbox", "Start paused").check();
    await confirm("Deploy function");
    await awaitState("paused");
    assert.deepEqual(faults, []);
  });
}
