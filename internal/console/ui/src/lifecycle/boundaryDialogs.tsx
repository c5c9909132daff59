import { useState } from "preact/hooks";
import { post } from "../api/client";
import { functionPath, readFunction } from "../api/functions";
import { Dialog } from "../components/Dialog";
import { Checkbox, type Choice, Choices } from "../components/fields";
import { Loaded, Notice } from "../components/states";
import { usePoll } from "../lib/usePoll";
import { refreshLive } from "../overview/live";
import { Consequences, CurlWarning } from "./Consequences";
import type { StepProps } from "./Lifecycle";

export const boundaries: Choice<string>[] = [
  { value: "everything", label: "Everything", hint: "Runs every document that the source has now, then each change." },
  { value: "from_now", label: "From now", hint: "Runs only later changes." },
];

const everyDocument = "every document in the source, however old";

export function DeployDialog({ fn, unsaved, onClose }: StepProps) {
  const stored = usePoll((signal) => readFunction(fn.id, signal), [fn.id]);
  const [chosen, choose] = useState<string>();
  const boundary = chosen ?? String(stored.data?.definition.settings.dcp_stream_boundary);
  const [paused, setPaused] = useState(false);
  const [rearm, setRearm] = useState(false);
  const mayRearm = boundary === "from_now" && !!stored.data?.definition.appcode.includes("createTimer");

  async function deploy() {
    const headers = { "If-Match": stored.data?.etag ?? "" };
    const query = { paused, rearm_timers: mayRearm && rearm };
    await post(functionPath(fn.id, "/deploy"), { headers, query, json: { dcp_stream_boundary: boundary } }).finally(
      stored.reload,
    );
    await refreshLive();
  }

  return (
    <Dialog title={`Deploy ${fn.id}?`} action="Deploy function" disabled={!stored.data} onSubmit={deploy} onClose={onClose}>
      <p>
        It will listen to <code>{fn.source}</code>. Its counters start from 0, and its dead letters stay.
      </p>
      <Loaded poll={stored}>
        {({ definition }) => (
          <>
            <Choices label="Feed boundary" value={boundary} choices={boundaries} onChange={choose} />
            {boundary === "everything" && <CurlWarning definition={definition} forEach={everyDocument} />}
            {mayRearm && (
              <Checkbox
                label="Rearm timers"
                hint="First passes over the existing documents, with no effect but their timers."
                value={rearm}
                onChange={setRearm}
              />
            )}
            <Checkbox
              label="Start paused"
              hint="Marks the position now, and runs nothing until you resume."
              value={paused}
              onChange={setPaused}
            />
          </>
        )}
      </Loaded>
      {unsaved && <UnsavedWarning />}
    </Dialog>
  );
}

export function UnsavedWarning() {
  return <Notice tone="warn">Your edits are not saved, so the saved version will run.</Notice>;
}

const releases: Choice<string>[] = [
  ...boundaries,
  { value: "position", label: "Where it stopped", hint: "Possible only if the first source is back." },
];

/** Resumes a held function, whose position no longer fits its source. */
export function ReleaseDialog({ fn, unsaved, onClose }: StepProps) {
  const stored = usePoll((signal) => readFunction(fn.id, signal), [fn.id]);
  const [from, setFrom] = useState("");

  async function release() {
    if (from === "position") await post(functionPath(fn.id, "/resume"));
    else await post(functionPath(fn.id, "/release"), { query: { from: from === "from_now" ? "now" : from } });
    await refreshLive();
  }

  return (
    <Dialog
      title={`Resume ${fn.id}?`}
      action="Resume function"
      disabled={!from || !stored.data}
      onSubmit={release}
      onClose={onClose}
    >
      <p>It is held, since its position no longer fits its source. Choose where it starts again.</p>
      <Choices label="Start from" value={from} choices={releases} onChange={setFrom} />
      {from !== "position" && (
        <Consequences
          kept="Its timers and dead letters."
          lost="Changes that it had yet to handle. OnDelete does not run for documents that are gone."
        />
      )}
      <Loaded poll={stored}>
        {({ definition }) => from === "everything" && <CurlWarning definition={definition} forEach={everyDocument} />}
      </Loaded>
      {unsaved && <UnsavedWarning />}
    </Dialog>
  );
}
