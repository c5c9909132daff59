import { post, request } from "../api/client";
import { functionPath } from "../api/functions";
import { leaveFor } from "../app/router";
import { Dialog } from "../components/Dialog";
import { Notice } from "../components/states";
import { toast } from "../components/toast";
import { plural } from "../lib/format";
import { withoutPolls } from "../lib/usePoll";
import { refreshLive } from "../overview/live";
import { UnsavedWarning } from "./boundaryDialogs";
import { Consequences } from "./Consequences";
import type { StepProps } from "./Lifecycle";

const asking = (name: string, action: string) => () => post(functionPath(name, action)).then(refreshLive);

export function PauseDialog({ fn, onClose }: StepProps) {
  return (
    <Dialog title={`Pause ${fn.id}?`} action="Pause function" onSubmit={asking(fn.id, "/pause")} onClose={onClose}>
      <p>Running handlers finish first. Changes and timers then wait until you resume.</p>
      <Consequences kept="Its position, timers, counters and dead letters." lost="Nothing." />
    </Dialog>
  );
}

export function ResumeDialog({ fn, unsaved, onClose }: StepProps) {
  return (
    <Dialog title={`Resume ${fn.id}?`} action="Resume function" onSubmit={asking(fn.id, "/resume")} onClose={onClose}>
      <p>It goes on where it stopped. Changes made during the pause run, and timers that fell due fire.</p>
      {unsaved && <UnsavedWarning />}
    </Dialog>
  );
}

export function UndeployDialog({ fn, onClose }: StepProps) {
  const timers = fn.pending_timers ? plural(fn.pending_timers, "pending timer") : "timers";
  return (
    <Dialog
      title={`Undeploy ${fn.id}?`}
      action="Undeploy function"
      danger
      onSubmit={asking(fn.id, "/undeploy")}
      onClose={onClose}
    >
      <Consequences
        kept="Its definition, versions and dead letters, and all that it has written."
        lost={`Its position, its counters and its ${timers}. The next deploy runs everything again, or misses the changes until then.`}
      />
      {fn.state === "deployed" && <p class="muted">To stop it for a while and lose nothing, pause it.</p>}
      {fn.replaying && (
        <Notice tone="warn">A replay is under way. Undeploying now can leave old versions in its destinations.</Notice>
      )}
    </Dialog>
  );
}

export function DeleteDialog({ fn, onClose }: StepProps) {
  const letters = fn.dead_letters ? plural(fn.dead_letters, "dead letter") : "dead letters";
  async function remove() {
    await request("DELETE", functionPath(fn.id));
    await refreshLive();
    leaveFor("#/");
    toast(`Deleted ${fn.id}.`);
  }
  return (
    <Dialog title={`Delete ${fn.id}?`} action="Delete function" danger onSubmit={() => withoutPolls(remove)} onClose={onClose}>
      <Consequences kept="All that it has written." lost={`Its code, settings, secrets, versions and log, and its ${letters}.`} />
      <p class="muted">This cannot be undone. Export it first to keep a copy of the definition.</p>
    </Dialog>
  );
}
