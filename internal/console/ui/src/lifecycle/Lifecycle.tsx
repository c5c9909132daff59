import type { ComponentType } from "preact";
import { useState } from "preact/hooks";
import { isSettled, type State } from "../api/overview";
import { useCan } from "../api/session";
import { Button, type ButtonProps } from "../components/Button";
import type { LiveFunction } from "../overview/live";
import { DeployDialog, ReleaseDialog } from "./boundaryDialogs";
import { DeleteDialog, PauseDialog, ResumeDialog, UndeployDialog } from "./stepDialogs";
import { exportFunctions } from "./transfer";

interface Subject {
  fn: LiveFunction;
  /** There are edits that a deploy or resume would not run. */
  unsaved?: boolean;
}

export interface StepProps extends Subject {
  onClose: () => void;
}

type Confirmation = ComponentType<StepProps>;

/** A button that opens a confirmation. That stays the one it opened, whatever the function's state becomes. */
function Step({ fn, unsaved, opens, ...button }: Subject & ButtonProps & { opens: Confirmation }) {
  const [open, setOpen] = useState<{ Dialog: Confirmation }>();
  return (
    <>
      <Button {...button} onClick={() => setOpen({ Dialog: opens })} />
      {open && <open.Dialog fn={fn} unsaved={unsaved} onClose={() => setOpen(undefined)} />}
    </>
  );
}

const nextSteps: Record<State, [verb: string, opens: Confirmation]> = {
  undeployed: ["Deploy", DeployDialog],
  deploying: ["Pause", PauseDialog],
  deployed: ["Pause", PauseDialog],
  pausing: ["Resume", ResumeDialog],
  paused: ["Resume", ResumeDialog],
  undeploying: ["Deploy", DeployDialog],
};

/** Deploy, Pause or Resume, whichever the state calls for. */
export function NextStep({ fn, unsaved, inList }: Subject & { inList?: boolean }) {
  const can = useCan();
  if (!can("operate", fn.id)) return null;
  const [verb, opens] = nextSteps[fn.state];
  const look: Partial<ButtonProps> = inList
    ? { small: true, label: `${verb} ${fn.id}` }
    : { kind: verb === "Pause" ? undefined : "primary" };
  return (
    <Step
      fn={fn}
      unsaved={unsaved}
      opens={fn.held && verb === "Resume" ? ReleaseDialog : opens}
      busy={!isSettled(fn.state)}
      {...look}
    >
      {verb}
    </Step>
  );
}

export function Lifecycle({ fn, unsaved }: Subject) {
  const operator = useCan()("operate", fn.id);
  const undeployed = fn.state === "undeployed";
  return (
    <div class="row">
      <NextStep fn={fn} unsaved={unsaved} />
      {operator && (
        <Step fn={fn} opens={UndeployDialog} disabled={undeployed || fn.state === "undeploying"}>
          Undeploy
        </Step>
      )}
      <Button onClick={() => exportFunctions(fn.id)}>Export</Button>
      {operator && (
        <Step fn={fn} opens={DeleteDialog} disabled={!undeployed} title={undeployed ? undefined : "Undeploy it first"}>
          Delete
        </Step>
      )}
    </div>
  );
}
