import "./overview.css";
import { useState } from "preact/hooks";
import { useCan } from "../api/session";
import { Button } from "../components/Button";
import { Select, TextField } from "../components/fields";
import { Empty } from "../components/states";
import { count } from "../lib/format";
import { exportFunctions, ImportDialog } from "../lifecycle/transfer";
import { Figures } from "./Figures";
import { FindingNotice } from "./Findings";
import { FunctionTable } from "./FunctionTable";
import { ConsumerName, consumersOf } from "./Lanes";
import { type Live, type LiveFunction, useLive } from "./live";

const views: Record<string, (fn: LiveFunction) => boolean> = {
  "All states": () => true,
  "Needs attention": (fn) => !!(fn.findings?.length || fn.dead_letters || fn.held || fn.missing_secrets?.length),
  Deployed: (fn) => fn.state === "deployed",
  Paused: (fn) => fn.state === "paused",
  Undeployed: (fn) => fn.state === "undeployed",
};

export function OverviewPage() {
  const can = useCan();
  const live = useLive();
  const [importing, setImporting] = useState(false);
  const all = live?.functions ?? [];
  const deployed = all.filter((fn) => fn.state === "deployed");

  return (
    <>
      <div class="row heading">
        <h1>Functions</h1>
        <span class="muted grow">{all.length > 0 && `${count(deployed.length)} of ${count(all.length)} deployed`}</span>
        {can("edit") && <Button onClick={() => setImporting(true)}>Import</Button>}
        <Button disabled={all.length === 0} onClick={() => exportFunctions()}>
          Export all
        </Button>
        {can("edit") && (
          <a class="button primary" href="#/new">
            Add function
          </a>
        )}
      </div>
      {live && <Problems live={live} />}
      {all.length > 0 && <Listing all={all} />}
      {live && !live.outage && all.length === 0 && (
        <Empty title="No functions yet">
          <p>
            A function is JavaScript that runs on every change to a collection or a table.{" "}
            {can("edit")
              ? "Add one from a template, or import an export of Couchbase Eventing."
              : "There is none that you may see."}
          </p>
        </Empty>
      )}
      {importing && <ImportDialog onClose={() => setImporting(false)} />}
    </>
  );
}

const problemsInView = 3;

/** The server's findings and the functions' grave ones. Their warnings are on their own pages. */
function Problems({ live }: { live: Live }) {
  const notices = [
    ...(live.findings ?? []).map((finding) => <FindingNotice key={finding.cause} finding={finding} />),
    ...live.functions.flatMap(({ id, findings }) =>
      (findings ?? [])
        .filter(({ severity }) => severity !== "warning")
        .map((finding) => <FindingNotice key={`${id} ${finding.cause}`} finding={finding} about={id} />),
    ),
  ];
  if (notices.length === 0) return null;
  return (
    <section class="problems" aria-label="Problems">
      {notices.slice(0, problemsInView)}
      {notices.length > problemsInView && (
        <details>
          <summary>{notices.length - problemsInView} more</summary>
          <div class="problems">{notices.slice(problemsInView)}</div>
        </details>
      )}
    </section>
  );
}

function Listing({ all }: { all: LiveFunction[] }) {
  const [filter, setFilter] = useState("");
  const [view, setView] = useState("All states");
  const words = filter.toLowerCase().split(/\s+/);
  const matches = (fn: LiveFunction) =>
    words.every((word) => `${fn.id} ${fn.source} ${fn.description ?? ""}`.toLowerCase().includes(word));
  const shown = all.filter((fn) => matches(fn) && views[view]?.(fn));
  const consumers = consumersOf(all);

  return (
    <>
      <Figures functions={all} />
      <div class="row filters">
        <TextField
          label="Filter functions"
          hideLabel
          type="search"
          placeholder="Filter by name or source"
          value={filter}
          onChange={setFilter}
        />
        <Select label="Show" hideLabel value={view} options={Object.keys(views)} onChange={setView} />
        <span class="grow" />
        {consumers.length > 0 && <small>Consumers</small>}
        {consumers.map((consumer) => (
          <small key={consumer}>
            <ConsumerName consumer={consumer} consumers={consumers} />
          </small>
        ))}
      </div>
      {shown.length > 0 ? (
        <FunctionTable functions={shown} consumers={consumers} />
      ) : (
        <Empty title="No function matches">
          <p>The filter looks in names, sources and descriptions.</p>
        </Empty>
      )}
    </>
  );
}
