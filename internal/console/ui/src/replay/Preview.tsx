import { useEffect, useState } from "preact/hooks";
import { jsonLines, request as send } from "../api/client";
import { functionPath } from "../api/functions";
import { Button } from "../components/Button";
import { Badge, ErrorState, Notice } from "../components/states";
import { type Column, Table } from "../components/Table";
import { count, dateTime, sentence } from "../lib/format";
import type { ReplayCounts, ReplayRequest } from "./replay";
import { Tally } from "./Tally";

interface Effect {
  kind: string;
  event: string;
  operation?: string;
  keyspace?: string;
  key?: string;
  url?: string;
  callback?: string;
  due_ms?: number;
  body?: string;
}

type Totals = ReplayCounts & Record<"writes" | "calls" | "queries" | "log_lines" | "timers_created" | "timers_cancelled", number>;

interface News {
  warning?: string;
  effect?: Effect;
  totals?: Totals;
  last?: boolean;
  error?: string;
}

interface Run {
  effects: Effect[];
  warnings: string[];
  totals?: Totals;
  error?: Error;
  state: "running" | "complete" | "stopped";
}

const limit = 50;
const bodyLength = 300;

const columns: Column<Effect>[] = [
  { title: "Event", class: "mono", cell: ({ event }) => event },
  {
    title: "Effect",
    class: "tight",
    cell: ({ kind }) => <Badge tone={kind === "failure" ? "bad" : kind === "dropped" ? "warn" : "neutral"}>{kind}</Badge>,
  },
  {
    title: "Target",
    class: "mono",
    cell: (e) => [e.operation, e.keyspace, e.url, e.callback, e.key, e.due_ms && dateTime(e.due_ms)].filter(Boolean).join(" "),
  },
  { title: "Body", class: "mono", cell: ({ body = "" }) => (body.length > bodyLength ? `${body.slice(0, bodyLength)}…` : body) },
];

/** Makes a dry run for as long as it is shown, and lists what the replay would do. */
export function Preview({ name, request }: { name: string; request: ReplayRequest }) {
  const [run, setRun] = useState<Run>({ effects: [], warnings: [], state: "running" });
  const [stop] = useState(() => new AbortController());

  useEffect(() => {
    async function follow() {
      const response = await send("POST", functionPath(name, "/replay/dry-run"), {
        query: { limit },
        json: request,
        signal: stop.signal,
      });
      for await (const { warning, effect, totals, last, error } of jsonLines<News>(response)) {
        if (error) throw new Error(error);
        if (last) return setRun((run) => ({ ...run, state: "complete" }));
        setRun((run) => ({
          ...run,
          totals: totals ?? run.totals,
          effects: run.effects.concat(effect ?? []),
          warnings: run.warnings.concat(warning ?? []),
        }));
      }
      throw new Error("The preview broke off.");
    }
    follow().catch((error) => setRun((run) => ({ ...run, state: "stopped", error: stop.signal.aborted ? undefined : error })));
    return () => stop.abort();
  }, []);

  const { totals, state } = run;
  return (
    <section class="card stack" aria-label="Preview">
      <div class="row">
        <h2>Preview</h2>
        <span class="grow" role="status">
          <Badge tone={state === "complete" ? "good" : state === "running" ? "info" : "warn"}>{state}</Badge>
        </span>
        {state === "running" && <Button onClick={() => stop.abort()}>Stop</Button>}
      </div>
      {run.error && <ErrorState error={run.error} />}
      {run.warnings.map((warning) => (
        <Notice key={warning} tone="warn">
          {sentence(warning)}
        </Notice>
      ))}
      {totals && (
        <Tally
          counts={totals}
          more={{
            Writes: totals.writes,
            "curl calls": totals.calls,
            Queries: totals.queries,
            "Timers set": totals.timers_created,
            "Timers cancelled": totals.timers_cancelled,
            "Log lines": totals.log_lines,
          }}
        />
      )}
      {state === "complete" && totals?.events === 0 && (
        <p class="muted">No change lies in that range. To run documents that have not changed, choose Catch-up.</p>
      )}
      {run.effects.length > 0 && (
        <>
          <Table label="Effects" columns={columns} rows={run.effects} rowKey={(_, i) => i} />
          <small>The first {count(limit)} effects of each kind are listed. None was carried out.</small>
        </>
      )}
    </section>
  );
}
