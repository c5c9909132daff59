// A real `millrace dev` and a headless Chromium, which can reach nothing but each other.
import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { after } from "node:test";
import { promisify } from "node:util";
import { chromium } from "playwright-core";

export const password = "browser test";
export const patience = 60_000;

const executablePath =
  process.env.CHROMIUM ??
  ["chromium", "chromium-browser", "google-chrome"]
    .flatMap((name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name)))
    .find(existsSync);

/** The reason to skip, or false. */
export const skip = !executablePath && process.env.CI !== "true" && "no Chromium: put it on PATH, or set CHROMIUM";

// A file's tests share one binary and one browser.
let building;
let launching;
after(async () => (await launching)?.close());

/** Go leaves alone a binary that is up to date. */
async function build() {
  const binary = join(import.meta.dirname, "../node_modules/.cache/millrace");
  await promisify(execFile)("go", ["build", "-o", binary, "millrace/cmd/millrace"], { cwd: import.meta.dirname });
  return binary;
}

async function startServer(t) {
  building ??= process.env.MILLRACE_BINARY ?? build();
  const binary = await building;
  const folder = mkdtempSync(join(tmpdir(), "millrace-console-"));
  const settings = Object.entries(process.env).filter(([name]) => !name.startsWith("MILLRACE_"));
  const server = spawn(binary, ["dev", "--listen", "127.0.0.1:0", "--kv-listen", "127.0.0.1:0", "--dir", join(folder, "data")], {
    env: { ...Object.fromEntries(settings), MILLRACE_PASSWORD: password },
    stdio: ["ignore", "pipe", "inherit"],
  });
  const ended = once(server, "exit");
  t.after(async () => {
    server.kill();
    await ended;
    rmSync(folder, { recursive: true });
  });
  for await (const line of createInterface(server.stdout)) {
    const [link] = line.match(/http:\S+#\/sign-in\S+/) ?? [];
    if (link) return { link, server };
  }
  assert.fail("dev printed no link");
}

async function startBrowser(t) {
  assert.ok(executablePath, "CI needs Chromium on PATH");
  const args = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--disable-quic",
    "--disable-gpu",
  ];
  launching ??= chromium.launch({ executablePath, args });
  const context = await (await launching).newContext({ viewport: { width: 1360, height: 860 }, reducedMotion: "reduce" });
  t.after(() => context.close());
  context.setDefaultTimeout(patience);
  return context;
}

export async function start(t) {
  const [context, { link, server }] = await Promise.all([startBrowser(t), startServer(t)]);
  server.stdout.resume();
  const { origin } = new URL(link);

  // Chromium logs policy violations and refused requests as errors.
  const faults = [];
  context.on("console", (message) => message.type() === "error" && faults.push(`${message.text()} ${message.location().url}`));
  context.on("weberror", (error) => faults.push(error.error().stack));
  context.on("request", (request) => new URL(request.url()).origin === origin || faults.push(`a request to ${request.url()}`));
  context.on("dialog", (dialog) => {
    faults.push(`a ${dialog.type()} of the browser's own: ${dialog.message()}`);
    dialog.dismiss();
  });

  /** Calls the API as another client would, and returns the answer's text. */
  async function api(method, path, body) {
    const headers = { Authorization: `Basic ${btoa(`admin:${password}`)}` };
    const response = await fetch(`${origin}/api/v1${path}`, { method, headers, body });
    const text = await response.text();
    assert.ok(response.ok, `${method} ${path}: ${text}`);
    return text;
  }

  return { context, page: await context.newPage(), link, origin, api, faults };
}
