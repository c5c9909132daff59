import { ApiError, get, isRefusal, post, request } from "../api/client";
import { type Definition, nameOf } from "../api/definition";
import { functionPath, type Stored } from "../api/functions";
import { isSettled, type State } from "../api/overview";
import { confirm } from "../components/confirm";
import { Consequences } from "./Consequences";

interface Revision {
  outcome: "created" | "saved" | "unchanged" | "needs_pause" | "needs_undeploy";
  etag: string;
}

/** Stores a definition over the one with that ETag, unless that needs a change of state. */
type Attempt = (etag: string) => Promise<Revision>;

async function revision(path: string, etag: string, json?: Definition): Promise<Revision> {
  const response = await request("POST", path, { json, headers: { "If-Match": etag } });
  return { ...(await response.json()), etag: response.headers.get("ETag") ?? "" };
}

export const revising =
  (definition: Definition): Attempt =>
  (etag) =>
    revision(functionPath(nameOf(definition), "/revise"), etag, definition);

export const rollingBack =
  (name: string, version: number): Attempt =>
  (etag) =>
    revision(functionPath(name, `/rollback?version=${version}`), etag);

/**
 * Replaces base as `millrace function apply` does, and resolves to the new ETag, or to nothing if the user declines the pause.
 * The function ends in the state that it was in, and with base again if the new definition cannot start.
 */
export async function apply(base: Stored, attempt: Attempt, { mayPause = false } = {}): Promise<string | undefined> {
  const name = nameOf(base.definition);
  await settled(name, 0);
  const { outcome, etag } = await attempt(base.etag);
  if (outcome === "needs_undeploy") {
    throw new Error("The source or metadata keyspace has changed. Undeploy the function first, which discards its position.");
  }
  if (outcome !== "needs_pause") return etag;
  if (!mayPause && !(await confirmRestart(name))) return undefined;

  // Closing the page midway would leave the function paused.
  const hold = (event: Event) => event.preventDefault();
  addEventListener("beforeunload", hold);
  return swap(name, base, attempt).finally(() => removeEventListener("beforeunload", hold));
}

const confirmRestart = (name: string) =>
  confirm({
    title: `Restart ${name} with this change?`,
    action: "Save and restart",
    body: (
      <>
        <p>
          It is paused, saved and resumed. If the new version cannot start, the present one is put back. Only changes that it has
          yet to handle run the new version.
        </p>
        <Consequences kept="Its position, timers, counters and dead letters." lost="Nothing." />
      </>
    ),
  });

async function swap(name: string, base: Stored, attempt: Attempt): Promise<string> {
  // If this fails, someone else has stopped the function, and it is not ours to resume.
  await reach(name, "/pause", "paused");
  let stored: string | undefined;
  try {
    const { outcome, etag } = await attempt(base.etag);
    if (outcome === "needs_pause") throw new Error("Another request has resumed the function, so it was not saved.");
    stored = etag;
    await reach(name, "/resume", "deployed");
    return etag;
  } catch (error) {
    if ((await settled(name)).composite_status !== "paused") throw error;
    try {
      if (stored) await request("POST", functionPath(name, "/revert"), { headers: { "If-Match": stored } });
      await reach(name, "/resume", "deployed");
    } catch (second) {
      throw new Error(`${(error as Error).message}\nThe function is still paused: ${(second as Error).message}`);
    }
    throw isRefusal(error, "ERR_STALE")
      ? error
      : new Error(`${(error as Error).message}\nThe previous version is running again.`);
  }
}

async function reach(name: string, action: string, goal: State) {
  await post(functionPath(name, action));
  const { composite_status: state, problem } = await settled(name);
  if (state !== goal) throw new Error(problem || `The function is ${state}, not ${goal}: another request has changed it.`);
}

const pollMs = 150;

/** Waits until no transition is under way. It sits out some failures, so that a hiccup does not leave the function paused. */
async function settled(name: string, failuresLeft = 200) {
  for (; ; await new Promise((wake) => setTimeout(wake, pollMs))) {
    try {
      const { app } = await get<{ app: { composite_status: State; problem?: string } }>(functionPath(name, "", "status"));
      if (isSettled(app.composite_status)) return app;
    } catch (error) {
      if (failuresLeft-- === 0 || (error instanceof ApiError && error.status < 500)) throw error;
    }
  }
}
