import { get, post, type Query, request } from "../api/client";
import { functionPath } from "../api/functions";
import { Button } from "../components/Button";
import { confirm } from "../components/confirm";
import { toast, toastError } from "../components/toast";
import { parseKeeping } from "../documents/json";
import { count, plural } from "../lib/format";
import { type LiveFunction, refreshLive } from "../overview/live";

interface Failure {
  error: string;
  stack?: string;
  line?: number;
  column?: number;
  source_line?: string;
}

export interface Letter extends Failure {
  letter: string;
  time: string;
  keyspace: string;
  /** The document's key. */
  id: string;
  id_base64?: string;
  event: "update" | "delete" | "expiry" | "timer";
  attempts: number;
  superseded: boolean;
}

export interface WholeLetter extends Letter {
  /** JSON text. */
  document?: string;
  document_base64?: string;
}

export interface Group extends Failure {
  group: string;
  count: number;
  superseded: number;
  last: string;
}

/** The error without the place that it begins with. */
export const messageOf = ({ error }: Failure) => error.replace(/^line \d+, column \d+: /, "");

const pathOf = (name: string, rest = "") => functionPath(name, `/dead-letters${rest}`);

export const listGroups = (name: string, query: Query, signal: AbortSignal) =>
  get<Group[]>(pathOf(name, "/groups"), { query, signal });

export const listLetters = (name: string, query: Query, signal: AbortSignal) => get<Letter[]>(pathOf(name), { query, signal });

export async function readLetter(name: string, id: string, signal: AbortSignal): Promise<WholeLetter> {
  const response = await request("GET", pathOf(name, `/${encodeURIComponent(id)}`), { signal });
  return parseKeeping(await response.text(), "document");
}

interface ActionsProps {
  fn: LiveFunction;
  /** The body of a retry or a drop. */
  selector: { letters?: string[]; key?: string; error?: string; all?: boolean };
  /** How many letters that is. */
  total: number;
  /** Runs a superseded letter too, after asking. */
  force?: boolean;
  /** Follows the verb on each button. */
  suffix?: string;
  small?: boolean;
  onDone: () => void;
}

export function LetterActions({ fn, selector, total, force, suffix = "", small, onDone }: ActionsProps) {
  const which = total === 1 ? "this dead letter" : plural(total, "dead letter");

  async function send<T>(action: string): Promise<T> {
    try {
      return await post<T>(pathOf(fn.id, action), { json: { ...selector, force } });
    } finally {
      onDone();
      refreshLive().catch(toastError);
    }
  }

  async function retry() {
    const body = force
      ? "Its document has changed since. A write-back is dropped, but other writes and calls will carry the old version."
      : "Each runs with the code that is deployed now. Whatever the handler did before it failed happens again.";
    const action = force ? "Run old version" : "Retry letters";
    if ((force || total > 1) && !(await confirm({ title: `Retry ${which}?`, body, action, danger: force }))) return;
    const { succeeded, failed, superseded } = await send<Record<"succeeded" | "failed" | "superseded", number>>("/retry");
    const outcome = [
      `${count(succeeded)} succeeded`,
      failed && `${count(failed)} failed again`,
      superseded && `${count(superseded)} superseded by a newer version and not run`,
    ];
    (failed ? toastError : toast)(`Retried: ${outcome.filter(Boolean).join(", ")}.`);
  }

  async function drop() {
    const body = "A dropped event is never run, and its letter cannot be brought back. Documents stay as they are.";
    if (!(await confirm({ title: `Drop ${which}?`, body, action: "Drop for good", danger: true }))) return;
    toast(`Dropped ${plural((await send<{ dropped: number }>("/drop")).dropped, "dead letter")}.`);
  }

  const stopped = fn.state !== "deployed";
  return (
    <>
      <Button
        small={small}
        disabled={stopped}
        title={stopped ? "A retry needs the function deployed." : undefined}
        onClick={retry}
      >
        Retry{suffix}
      </Button>
      <Button small={small} onClick={drop}>
        Drop{suffix}
      </Button>
    </>
  );
}
