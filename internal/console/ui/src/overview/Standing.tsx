import type { State, Summary } from "../api/overview";
import { Badge, type Tone } from "../components/states";

const tones: Record<State, Tone> = {
  undeployed: "neutral",
  deploying: "info",
  deployed: "good",
  pausing: "info",
  paused: "warn",
  undeploying: "info",
};

export const isStalled = (fn: Summary) => !!fn.findings?.some(({ severity }) => severity === "stalled");

export function StateBadge({ fn }: { fn: Summary }) {
  return <Badge tone={tones[fn.state]}>{fn.state}</Badge>;
}

/** What a function is going through, beside its state. */
export function Activity({ fn }: { fn: Summary }) {
  const fraction = fn.backfill?.fraction;
  return (
    <>
      {fn.held ? <Badge tone="bad">held</Badge> : isStalled(fn) && <Badge tone="bad">stalled</Badge>}
      {fn.replaying && <Badge tone="info">replaying</Badge>}
      {!!fn.missing_secrets?.length && <Badge tone="warn">needs secrets</Badge>}
      {fn.backfill && (
        <span class="backfill">
          <small>Backfill{fraction !== undefined && ` ${Math.floor(fraction * 100)}%`}</small>
          {fraction !== undefined && <progress aria-label={`Backfill of ${fn.name}`} value={fraction} />}
        </span>
      )}
    </>
  );
}
