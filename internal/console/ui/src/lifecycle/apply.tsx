import { ApiError, get, request } from "../api/client";
import { type Definition, nameOf } from "../api/definition";
import { functionPath, type Stored } from "../api/functions";
import { isSettled, type State } from "../api/overview";
import { confirm } from "../components/confirm";
import { Consequences } from "./Consequences";

interface Revision {
  outcome: "created" | "saved" | "unchanged" | "needs_pause" | "restarting" | "needs_undeploy";
  etag: string;
}

/** Stores a definition over the one with that ETag, unless that needs a change of state other than a restart that is allowed. */
type Attempt = (etag: string, restart: boolean) => Promise<Revision>;

async function revision(path: string, etag: string, restart: boolean, json?: Definition): Promise<Revision> {
  const response = await request("POST", path, { json, query: { restart }, headers: { "If-Match": etag } });
  return { ...(await response.json()), etag: response.headers.get("ETag") ?? "" };
}

export const revising =
  (definition: Definition): Attempt =>
  (etag, restart) =>
    revision(functionPath(nameOf(definition), "/revise"), etag, restart, definition);

export const rollingBack =
  (name: string, version: number): Attempt =>
  (etag, restart) =>
    revision(functionPath(name, `/rollback?version=${version}`), etag, restart);

/**
 * Replaces base as `millrace function apply` does, and resolves to the new ETag, or to nothing if the user declines the pause.
 * The function ends in the state that it was in, and with base again if the new definition cannot start.
 */
export async function apply(base: Stored, attempt: Attempt, { mayPause = false } = {}): Promise<string | undefined> {
  const name = nameOf(base.definition);
  await settled(name, 0);
  const { outcome, etag } = await attempt(base.etag, mayPause);
  if (outcome === "needs_undeploy") {
    throw new Error("The source or metadata keyspace has changed. Undeploy the function first, which discards its position.");
  }
  if (outcome === "needs_pause") return (await confirmRestart(name)) ? apply(base, attempt, { mayPause: true }) : undefined;
  if (outcome !== "restarting") return etag;

  const { composite_status: state, problem, reverted } = await settled(name);
  if (reverted)
    throw new Error(`${reverted}\n${state === "deployed" ? "The previous version is running again." : (problem ?? "")}`);
  return etag;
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

interface Status {
  composite_status: State;
  problem?: string;
  /** Why the last restart has put the previous definition back. */
  reverted?: string;
}

const pollMs = 150;

/** Waits until no transition is under way. It sits out some failures, so that a hiccup does not hide the outcome. */
async function settled(name: string, failuresLeft = 200) {
  for (; ; await new Promise((wake) => setTimeout(wake, pollMs))) {
    try {
      const { app } = await get<{ app: Status }>(functionPath(name, "", "status"));
      if (isSettled(app.composite_status)) return app;
    } catch (error) {
      if (failuresLeft-- === 0 || (error instanceof ApiError && error.status < 500)) throw error;
    }
  }
}
