import { useState } from "preact/hooks";
import { post, type Query, request } from "../api/client";
import { functionPath } from "../api/functions";
import { Button } from "../components/Button";
import { confirm } from "../components/confirm";
import { Dialog } from "../components/Dialog";
import { TextField } from "../components/fields";
import { Badge, Empty, Loaded, type Tone } from "../components/states";
import { Table } from "../components/Table";
import { toast } from "../components/toast";
import { indentJson, parseKeeping } from "../documents/json";
import { CodeEditor } from "../editor/CodeEditor";
import type { TabProps } from "../function/tabs";
import { count, plural } from "../lib/format";
import { usePoll } from "../lib/usePoll";

interface Timer {
  callback: string;
  reference: string;
  due: string;
  due_ms: number;
  state: keyof typeof tones;
  /** JSON text. */
  context?: string;
}

const tones = { pending: "neutral", overdue: "warn", firing: "info", retrying: "bad" } satisfies Record<string, Tone>;
const limit = 100;
const previewLength = 48;
/** A listing may read the whole metadata keyspace, so past these it is made only on request. */
const followed = { timers: 2000, ms: 1000 };

const relative = new Intl.RelativeTimeFormat("en-US", { numeric: "always" });
const units = { year: 31_536_000, day: 86_400, hour: 3600, minute: 60 };

function fromNow(time: number): string {
  const seconds = (time - Date.now()) / 1000;
  const [unit, size] = Object.entries(units).find(([, size]) => Math.abs(seconds) >= 2 * size) ?? ["second", 1];
  return relative.format(Math.round(seconds / size), unit as Intl.RelativeTimeFormatUnit);
}

async function listTimers(name: string, query: Query, signal: AbortSignal) {
  const response = await request("GET", functionPath(name, "/timers"), { query: { ...query, limit }, signal });
  return parseKeeping<{ total: number; timers: Timer[] }>(await response.text(), "context");
}

export function TimersTab({ name, fn }: TabProps) {
  const [typed, setTyped] = useState({ callback: "", reference_prefix: "" });
  const [filter, setFilter] = useState(typed);
  const [opened, setOpened] = useState<Timer>();
  const filtered = Boolean(filter.callback || filter.reference_prefix);
  const few = fn.pending_timers !== undefined && fn.pending_timers <= followed.timers;
  const [slow, setSlow] = useState(false);
  async function load(signal: AbortSignal) {
    const began = performance.now();
    const found = await listTimers(name, filter, signal);
    if (performance.now() - began > followed.ms) setSlow(true);
    return found;
  }
  const listing = usePoll(load, Object.values(filter), few && !slow ? 3000 : undefined);

  function search(event: Event) {
    event.preventDefault();
    setFilter(typed);
    listing.reload();
  }

  async function cancel(timer?: Timer) {
    const title = timer ? "Cancel this timer?" : "Cancel every timer of this function?";
    const body = `${timer ? `${timer.callback} will not be called for ${timer.reference}` : "No callback will be called for them"}. This cannot be undone.`;
    if (!(await confirm({ title, body, action: timer ? "Cancel timer" : "Cancel timers", danger: true }))) return;
    const json = timer ? { callback: timer.callback, reference: timer.reference } : { all: true };
    const done = post<{ cancelled: number; firing: number }>(functionPath(name, "/timers/cancel"), { json });
    const { cancelled, firing } = await done.finally(listing.reload);
    toast(`Cancelled ${plural(cancelled, "timer")}${firing ? `; ${count(firing)} already firing` : ""}.`);
  }

  const preview = (timer: Timer) =>
    timer.context && timer.context.length > previewLength ? (
      <>
        {timer.context.slice(0, previewLength)}…{" "}
        <Button small label={`Show the context of ${timer.reference}`} onClick={() => setOpened(timer)}>
          Show
        </Button>
      </>
    ) : (
      timer.context
    );

  const table = (timers: Timer[]) => (
    <Table
      label="Timers"
      rows={timers}
      rowKey={(timer) => `${timer.callback}:${timer.reference}`}
      columns={[
        { title: "Due", class: "tight", cell: (timer) => <span title={timer.due}>{fromNow(timer.due_ms)}</span> },
        { title: "State", class: "tight", cell: (timer) => <Badge tone={tones[timer.state]}>{timer.state}</Badge> },
        { title: "Callback", class: "mono", cell: (timer) => timer.callback },
        { title: "Reference", class: "mono", cell: (timer) => timer.reference },
        { title: "Context", class: "mono muted", cell: preview },
        {
          title: "Actions",
          class: "tight",
          cell: (timer) => (
            <Button small label={`Cancel ${timer.reference}`} disabled={timer.state === "firing"} onClick={() => cancel(timer)}>
              Cancel
            </Button>
          ),
        },
      ]}
    />
  );

  const nothing = filtered ? (
    <Empty title="No timer matches" />
  ) : (
    <Empty title="No timers">
      <p>
        A timer from <code>createTimer()</code> is listed here until it has fired. An undeploy removes them all.
      </p>
    </Empty>
  );

  const field = (part: keyof typeof typed, label: string) => (
    <TextField
      label={label}
      hideLabel
      placeholder={label}
      value={typed[part]}
      onChange={(text) => setTyped({ ...typed, [part]: text })}
    />
  );
  const total = listing.data?.total ?? 0;
  return (
    <>
      <form class="row" onSubmit={search}>
        {field("callback", "Callback")}
        {field("reference_prefix", "Reference begins with")}
        <Button submit>Search</Button>
        <span class="grow muted">
          {total > 0 && `${total > limit ? `The soonest ${limit} of ` : ""}${plural(total, "timer")}`}
        </span>
        {total > 0 && !filtered && <Button onClick={() => cancel()}>Cancel all</Button>}
      </form>
      <Loaded poll={listing}>{({ timers }) => (timers.length > 0 ? table(timers) : nothing)}</Loaded>
      {opened && (
        <Dialog title={`Context of ${opened.reference}`} wide onClose={() => setOpened(undefined)}>
          <CodeEditor label="Context" language="json" value={indentJson(opened.context ?? "")} />
        </Dialog>
      )}
    </>
  );
}
