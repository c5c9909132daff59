import "./replay.css";
import { count } from "../lib/format";
import type { ReplayCounts } from "./replay";

/** The counts of a replay or its preview. Only the first shows when it is 0. */
export function Tally({ counts, more }: { counts: ReplayCounts; more: Record<string, number> }) {
  const all = Object.entries({
    Events: counts.events,
    Failed: counts.failed,
    ...more,
    "Later versions run last": counts.latest,
    "Old versions left out": counts.replaced,
    "Writes that the guard dropped": counts.guard_dropped,
  });
  return (
    <dl class="tally">
      {all
        .filter(([, n], i) => n > 0 || i === 0)
        .map(([title, n]) => (
          <div key={title}>
            <dt>{title}</dt>
            <dd class={title === "Failed" ? "bad-text" : ""}>{count(n)}</dd>
          </div>
        ))}
    </dl>
  );
}
