import { get } from "../api/client";
import { printedName } from "../api/definition";
import type { Overview, Summary } from "../api/overview";
import { Store, useStore } from "../lib/store";

export interface Sample {
  time: number;
  /** Invocations, timers included. */
  handled: number;
  failed: number;
  /** Of those two, each second. */
  rate: number;
  failureRate: number;
  backlog: number;
}

/** A function's summary, with what this page has seen of it lately. */
export interface LiveFunction extends Summary {
  /** The printed name. */
  id: string;
  samples: Sample[];
}

export type Live = Omit<Overview, "functions"> & { functions: LiveFunction[] };

export const samplesKept = 90;

// Counters are stored with checkpoints, so a rate over one reading would jump about.
const samplesInRate = 3;
// Readings come faster during a change of state, but the charts keep their pace.
const closestMs = 900;

function sampled(fn: Summary, time: number, before?: LiveFunction): Sample[] {
  const samples = before?.deployment === fn.deployment ? (before?.samples ?? []) : [];
  if (!fn.counters || time < (samples.at(-1)?.time ?? 0) + closestMs) return samples;
  const failed = fn.counters.failed + fn.counters.timers_failed;
  const now = { time, failed, handled: failed + fn.counters.succeeded + fn.counters.timers_fired };
  const from = samples.at(-samplesInRate) ?? samples[0];
  const speed = (of: "handled" | "failed") => (from ? (Math.max(now[of] - from[of], 0) * 1000) / (time - from.time) : 0);
  return [
    ...samples.slice(1 - samplesKept),
    { ...now, rate: speed("handled"), failureRate: speed("failed"), backlog: fn.backlog ?? 0 },
  ];
}

const live = new Store<Live | undefined>(undefined);
let asked = 0;
let answered = 0;

/** Reads the overview anew. Call it after a change, so that every page shows that at once. */
export async function refreshLive() {
  const turn = ++asked;
  const overview = await get<Overview>("/overview");
  if (turn < answered) return;
  answered = turn;
  const before = new Map(live.value?.functions.map((fn) => [fn.id, fn]));
  const functions = overview.functions.map((fn) => {
    const id = printedName(fn.name, fn.function_scope);
    return { ...fn, id, samples: sampled(fn, overview.time_ms, before.get(id)) };
  });
  // An outage hides the functions, but their pages may hold unsaved edits.
  live.set({ ...overview, functions: overview.outage ? [...before.values()] : functions });
}

export const useLive = () => useStore(live);
