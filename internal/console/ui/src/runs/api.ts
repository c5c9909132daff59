import { get, jsonLines, post, request } from "../api/client";
import type { Definition } from "../api/definition";
import { functionPath } from "../api/functions";

// docs/openapi.yaml describes these.

export interface RunRequest {
  function: Definition;
  key?: string;
  keyspace?: string;
  event?: string;
  /** JSON text. */
  document?: string;
  letter?: string;
  next?: boolean;
  key_prefix?: string;
  breakpoints?: number[];
  stop_at_start?: boolean;
}

export interface RunEvent {
  kind: string;
  keyspace: string;
  key: string;
}

export interface ListedDocument {
  body: string;
  size: number;
  binary?: boolean;
}

export interface Effect {
  kind: "write" | "dropped" | "curl" | "query" | "read" | "createTimer" | "cancelTimer" | "log";
  operation?: string;
  keyspace?: string;
  key?: string;
  url?: string;
  params?: string;
  expiry?: number;
  callback?: string;
  due_ms?: number;
  body?: string;
  size?: number;
  before?: ListedDocument;
  after?: ListedDocument;
}

export interface Result {
  outcome: "succeeded" | "failed" | "skipped" | "unhandled" | "aborted";
  error?: string;
  stack?: string;
  line?: number;
  column?: number;
  unlisted?: number;
}

export interface Variable {
  name?: string;
  type?: string;
  value?: string;
  ref?: number;
}

export interface Pause {
  reason: "step" | "breakpoint" | "debugger" | "exception";
  exception?: string;
  stack: { function: string; line: number; column: number; scopes: Variable[] }[];
  deeper?: number;
}

export interface News {
  session?: string;
  breakpoints?: number[];
  waiting?: boolean;
  event?: RunEvent;
  effect?: Effect;
  paused?: Pause;
  result?: Result;
  last?: boolean;
  error?: string;
}

export type Resume = "continue" | "step_over" | "step_into" | "step_out";

export type Command =
  | { command: Resume | "pause" }
  | { command: "breakpoints"; breakpoints: number[] }
  | { command: "variables"; ref: number; offset: number }
  | { command: "evaluate"; frame: number; expression: string };

export interface Reply {
  breakpoints?: number[];
  variables?: Variable[];
  more?: number;
  value?: Variable;
  exception?: string;
}

/** The document goes in as it was typed, so that long numbers keep their digits. */
function encode({ document, ...rest }: RunRequest): string {
  if (document === undefined) return JSON.stringify(rest);
  try {
    JSON.parse(document);
  } catch (cause) {
    throw new Error(`The document is not JSON: ${(cause as Error).message}`, { cause });
  }
  return `{"document":${document},${JSON.stringify(rest).slice(1)}`;
}

export const tryRun = (name: string, run: RunRequest, signal: AbortSignal) =>
  post<Result & { event?: RunEvent; effects: Effect[] }>(functionPath(name, "/try"), { body: encode(run), signal });

export const debugRun = async (name: string, run: RunRequest, signal: AbortSignal) =>
  jsonLines<News>(await request("POST", functionPath(name, "/debug"), { body: encode(run), signal }));

export const sendCommand = (name: string, session: string, json: Command) =>
  post<Reply>(functionPath(name, `/debug/${session}`), { json });

export const readDebugger = (name: string, signal: AbortSignal) =>
  get<{ enabled: boolean }>(functionPath(name, "/debug"), { signal });
