import type { FunctionScope } from "./definition";

export type State = "undeployed" | "deploying" | "deployed" | "pausing" | "paused" | "undeploying";

export const isSettled = (state: State) => !state.endsWith("ing");

export interface Finding {
  severity: "stalled" | "failed" | "warning";
  lanes?: number[];
  cause: string;
  advice?: string;
}

export interface Worker {
  consumer: string;
  pid: number;
  lanes: number[] | null;
  limited?: boolean;
}

/** How a function stands. A figure that is absent is unknown. */
export interface Summary {
  name: string;
  function_scope: FunctionScope;
  description?: string;
  state: State;
  source: string;
  /** The user may see its log, dead letters and timers, and replay it. */
  may_inspect?: boolean;
  held?: boolean;
  missing_secrets?: string[];
  /** The counters restart when this changes. */
  deployment?: string;
  counters?: { succeeded: number; failed: number; timers_fired: number; timers_failed: number };
  backlog?: number;
  lag_ms?: number;
  dead_letters?: number;
  pending_timers?: number;
  backfill?: { lanes: number; fraction?: number };
  replaying?: boolean;
  /** It has a report of a replay. */
  replayed?: boolean;
  lanes?: number;
  workers?: Worker[] | null;
  findings?: Finding[] | null;
}

export interface Overview {
  time_ms: number;
  outage: boolean;
  findings?: Finding[] | null;
  services?: Record<string, number>;
  functions: Summary[];
}
