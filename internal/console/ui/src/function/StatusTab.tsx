import { Fragment } from "preact";
import { get } from "../api/client";
import { functionPath } from "../api/functions";
import { metadataOf, targetOf } from "../api/keyspaces";
import type { Worker } from "../api/overview";
import { useCan } from "../api/session";
import { href } from "../app/router";
import { Loaded, Notice } from "../components/states";
import { type Column, Table } from "../components/Table";
import { count, ranges } from "../lib/format";
import { usePoll } from "../lib/usePoll";
import { Figures } from "../overview/Figures";
import { FindingNotice } from "../overview/Findings";
import { ConsumerName, consumersOf, Lanes } from "../overview/Lanes";
import { type LiveFunction, useLive } from "../overview/live";
import type { TabProps } from "./tabs";

export function StatusTab({ name, fn, editing }: TabProps) {
  const { depcfg, settings } = editing.base.definition;
  const hasRun = fn.state !== "undeployed";
  return (
    <>
      {fn.findings
        ?.filter(({ severity }) => severity === "warning")
        .map((finding) => (
          <FindingNotice key={finding.cause} finding={finding} />
        ))}
      {hasRun && <Figures functions={[fn]} />}
      <div class="columns">
        <section class="card stack">
          <h2>Definition</h2>
          {fn.description && <p class="lines">{fn.description}</p>}
          <dl class="facts">
            <dt>Source</dt>
            <dd>
              <KeyspaceLink keyspace={fn.source} />
            </dd>
            <dt>Metadata</dt>
            <dd class="mono">{metadataOf(depcfg)}</dd>
            <dt>Feed boundary</dt>
            <dd>{settings.dcp_stream_boundary === "from_now" ? "From now" : "Everything"}</dd>
            {depcfg.buckets?.map((binding) => (
              <Fragment key={binding.alias}>
                <dt class="mono">{binding.alias}</dt>
                <dd>
                  <KeyspaceLink keyspace={targetOf(binding)} />{" "}
                  <small>{binding.access === "rw" ? "read and write" : "read only"}</small>
                </dd>
              </Fragment>
            ))}
            {[...(depcfg.curl ?? []), ...(depcfg.constants ?? [])].map((binding) => (
              <Fragment key={binding.value}>
                <dt class="mono">{binding.value}</dt>
                <dd class="mono">{"hostname" in binding ? binding.hostname : binding.literal}</dd>
              </Fragment>
            ))}
          </dl>
        </section>
        <Workers fn={fn} />
      </div>
      {hasRun && <Counters name={name} />}
    </>
  );
}

function KeyspaceLink({ keyspace }: { keyspace: string }) {
  const readable = useCan()("readData", keyspace) && !keyspace.includes("*");
  return <code>{readable ? <a href={href(["documents"], { keyspace })}>{keyspace}</a> : keyspace}</code>;
}

function Workers({ fn }: { fn: LiveFunction }) {
  const consumers = consumersOf(useLive()?.functions ?? []);
  const workers = fn.workers ?? [];
  const columns: Column<Worker>[] = [
    { title: "Consumer", cell: ({ consumer }) => <ConsumerName consumer={consumer} consumers={consumers} /> },
    { title: "Process", cell: ({ pid }) => pid },
    { title: "Lanes", cell: ({ lanes }) => ranges(lanes ?? []) || "None" },
  ];
  return (
    <section class="card stack">
      <div class="row">
        <h2 class="grow">Workers</h2>
        <Lanes fn={fn} consumers={consumers} />
      </div>
      {workers.length > 0 ? (
        <Table label="Workers" columns={columns} rows={workers} rowKey={({ consumer, pid }) => `${consumer} ${pid}`} />
      ) : (
        <p class="muted">None is running. While the function is deployed, each consumer runs one, and they share its lanes.</p>
      )}
      {workers.some(({ limited }) => limited) && (
        <Notice>
          Its concurrency limits this function. To go faster, raise Workers or Threads for each worker under Settings.
        </Notice>
      )}
    </section>
  );
}

type Stats = Partial<Record<"execution_stats" | "failure_stats" | "event_processing_stats", Record<string, unknown>>>;

function Counters({ name }: { name: string }) {
  const stats = usePoll((signal) => get<Stats>(functionPath(name, "", "stats"), { signal }), [name], 2000);
  return (
    <section class="card">
      <h2>Counters</h2>
      <Loaded poll={stats}>
        {({ execution_stats, failure_stats, event_processing_stats }) => {
          const all = Object.entries({ ...execution_stats, ...failure_stats, ...event_processing_stats });
          const moved = all.filter(([, value]) => typeof value === "number" && value > 0);
          return (
            <dl class="counters">
              {moved.length === 0 && <span class="muted">All are 0 so far.</span>}
              {moved.map(([counter, value]) => (
                <div key={counter}>
                  <dt class="mono muted">{counter}</dt>
                  <dd>{count(Number(value))}</dd>
                </div>
              ))}
            </dl>
          );
        }}
      </Loaded>
    </section>
  );
}
