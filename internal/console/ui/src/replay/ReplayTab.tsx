import { useState } from "preact/hooks";
import { get, post } from "../api/client";
import { functionPath } from "../api/functions";
import { Button } from "../components/Button";
import { confirm } from "../components/confirm";
import { Checkbox, Select, TextField } from "../components/fields";
import { Empty } from "../components/states";
import { Section } from "../form/DefinitionFields";
import type { TabProps } from "../function/tabs";
import { dateTime } from "../lib/format";
import { usePoll } from "../lib/usePoll";
import { UnsavedWarning } from "../lifecycle/boundaryDialogs";
import { CurlWarning } from "../lifecycle/Consequences";
import { refreshLive } from "../overview/live";
import { Preview } from "./Preview";
import { Report } from "./Report";
import type { ReplayRequest } from "./replay";

const starts = {
  start: "The start of the log",
  "15m": "15 minutes ago",
  "1h": "1 hour ago",
  "6h": "6 hours ago",
  time: "A time…",
  "catch-up": "Catch-up: all documents",
};

const instant = (local: string) => (local ? new Date(local).toISOString() : undefined);

export function ReplayTab(props: TabProps) {
  if (props.fn.state === "undeployed") {
    return (
      <Empty title="Nothing to replay">
        <p>A replay runs changes again that a function has already handled. Deploy this one first.</p>
      </Empty>
    );
  }
  return <Replays {...props} />;
}

function Replays({ name, fn, editing }: TabProps) {
  const [form, setForm] = useState({ start: "time", since: "", until: "", prefix: "", noCurl: false });
  const [previews, setPreviews] = useState(0);
  const [started, setStarted] = useState(0);
  const stats = usePoll((signal) => get<{ replay_from?: string }>(functionPath(name, "", "stats"), { signal }), [name], 10_000);
  const earliest = stats.data?.replay_from;
  const { definition } = editing.base;

  function change(part: Partial<typeof form>) {
    setForm({ ...form, ...part });
    setPreviews(0);
  }

  const catchUp = form.start === "catch-up";
  const range = catchUp
    ? { catch_up: true }
    : { since: form.start === "time" ? instant(form.since) : form.start, until: instant(form.until) };
  const request: ReplayRequest = { ...range, key_prefix: form.prefix, no_curl: form.noCurl };
  const ready = catchUp || !!request.since;

  async function start() {
    const body = (
      <>
        <p>
          Its present code runs again, and its writes are real. Counters, appends and calls are not undone first, so they are
          repeated.
        </p>
        <p>New changes wait behind the replay, and none is lost. Until it ends, a destination can hold an old version.</p>
        {fn.state === "paused" && <p>It starts when you resume the function.</p>}
        {!form.noCurl && <CurlWarning definition={definition} forEach="each change that it replays" />}
        {editing.unsaved && <UnsavedWarning />}
      </>
    );
    if (!(await confirm({ title: `Replay ${name}?`, body, action: "Start replay" }))) return;
    await post(functionPath(name, "/replay"), { json: request });
    setPreviews(0);
    setStarted(started + 1);
    await refreshLive();
  }

  return (
    <>
      <Section title="Replay" about="Runs changes again with the present code, such as after a bug. A preview changes nothing.">
        <div class="field-grid">
          <Select label="From" value={form.start} options={starts} onChange={(start) => change({ start })} />
          {form.start === "time" && (
            <TextField
              label="Since"
              type="datetime-local"
              step={1}
              hint="In your time zone"
              value={form.since}
              onChange={(since) => change({ since })}
            />
          )}
          {!catchUp && (
            <TextField
              label="Until"
              type="datetime-local"
              step={1}
              hint="Optional"
              value={form.until}
              onChange={(until) => change({ until })}
            />
          )}
          <TextField label="Key prefix" mono hint="Optional" value={form.prefix} onChange={(prefix) => change({ prefix })} />
        </div>
        {!!definition.depcfg.curl?.length && (
          <Checkbox
            label="Make no curl calls"
            hint="Each gets status 200 and a null body."
            value={form.noCurl}
            onChange={(noCurl) => change({ noCurl })}
          />
        )}
        <div class="row">
          <Button disabled={!ready} onClick={() => setPreviews(previews + 1)}>
            Preview
          </Button>
          <Button kind="primary" disabled={!ready || fn.replaying} onClick={start}>
            Replay
          </Button>
          {earliest && !catchUp && (
            <small>The log reaches back to {dateTime(earliest)}. What a backfill handled is not in it.</small>
          )}
        </div>
      </Section>
      {previews > 0 && <Preview key={previews} name={name} request={request} />}
      {(fn.replayed || fn.replaying || started > 0) && <Report key={started} name={name} />}
    </>
  );
}
