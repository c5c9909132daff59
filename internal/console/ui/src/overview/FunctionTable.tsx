import { useCan } from "../api/session";
import { functionHref } from "../app/router";
import type { Tone } from "../components/states";
import { type Column, Table } from "../components/Table";
import { compact, count } from "../lib/format";
import { NextStep } from "../lifecycle/Lifecycle";
import { Chart } from "./Chart";
import { Lanes } from "./Lanes";
import type { LiveFunction } from "./live";
import { Activity, StateBadge } from "./Standing";

const unknown = <span class="muted">–</span>;

const amount = (n: number | undefined, tone = "") =>
  n === undefined ? unknown : <span class={n ? tone : "muted"}>{count(n)}</span>;

function trend(fn: LiveFunction, measure: "rate" | "backlog", now: number | undefined, tone?: Tone) {
  if (now === undefined) return unknown;
  return (
    <span class="trend">
      <Chart values={fn.samples.map((sample) => sample[measure])} span={40} tone={tone} />
      <span class={now ? "" : "muted"}>{compact(now)}</span>
    </span>
  );
}

export function FunctionTable({ functions, consumers }: { functions: LiveFunction[]; consumers: string[] }) {
  const can = useCan();
  const columns: Column<LiveFunction>[] = [
    {
      title: "Function",
      class: "name",
      cell: (fn) => (
        <>
          <a href={functionHref(fn.id)} title={fn.description}>
            {fn.id}
          </a>
          <small>{fn.source}</small>
        </>
      ),
    },
    {
      title: "State",
      cell: (fn) => (
        <div class="row">
          <StateBadge fn={fn} />
          <Activity fn={fn} />
        </div>
      ),
    },
    { title: "Events/s", class: "number", cell: (fn) => trend(fn, "rate", fn.counters && fn.samples.at(-1)?.rate) },
    { title: "Backlog", class: "number", cell: (fn) => trend(fn, "backlog", fn.backlog, "info") },
    { title: "Handled", class: "number", cell: (fn) => amount(fn.samples.at(-1)?.handled) },
    { title: "Failures", class: "number", cell: (fn) => amount(fn.samples.at(-1)?.failed, "bad-text") },
    {
      title: "Dead letters",
      class: "number",
      cell: (fn) =>
        fn.dead_letters && fn.may_inspect ? (
          <a href={functionHref(fn.id, "dead-letters")}>{amount(fn.dead_letters, "bad-text")}</a>
        ) : (
          amount(fn.dead_letters, "bad-text")
        ),
    },
    { title: "Lanes", class: "tight", cell: (fn) => <Lanes fn={fn} consumers={consumers} /> },
  ];
  if (can("operate")) columns.push({ title: "Action", class: "number tight", cell: (fn) => <NextStep fn={fn} inList /> });
  return <Table label="Functions" columns={columns} rows={functions} rowKey={(fn) => fn.id} />;
}
