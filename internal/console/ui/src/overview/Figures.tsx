import type { Tone } from "../components/states";
import { compact, count, plural } from "../lib/format";
import { Chart } from "./Chart";
import { type LiveFunction, type Sample, samplesKept } from "./live";

type Measure = Exclude<keyof Sample, "time">;

/** One measure over time, summed over the functions for which it is known now. */
function series(functions: LiveFunction[], measure: Measure): number[] {
  const sums = new Map<number, number>();
  const known = functions.filter((fn) => (measure === "backlog" ? fn.backlog : fn.counters) !== undefined);
  for (const { samples } of known) for (const s of samples) sums.set(s.time, (sums.get(s.time) ?? 0) + s[measure]);
  return [...sums].sort(([a], [b]) => a - b).map(([, sum]) => sum);
}

/** The headline figures of some functions, or of one. */
export function Figures({ functions }: { functions: LiveFunction[] }) {
  const total = (of: (fn: LiveFunction) => number | undefined) => functions.reduce((sum, fn) => sum + (of(fn) ?? 0), 0);
  const lag = Math.max(0, ...functions.map((fn) => fn.lag_ms ?? 0));
  const handled = total((fn) => fn.samples.at(-1)?.handled);
  const failed = total((fn) => fn.samples.at(-1)?.failed);
  const letters = total((fn) => fn.dead_letters);
  return (
    <div class="figures">
      <Figure title="Events a second" values={series(functions, "rate")} note={`${count(handled)} handled`} />
      <Figure
        title="Backlog"
        tone="info"
        values={series(functions, "backlog")}
        note={lag >= 1000 ? `${count(lag / 1000)} s behind` : ""}
      />
      <Figure
        title="Failures a second"
        tone="bad"
        values={series(functions, "failureRate")}
        note={`${count(failed)} failed · ${plural(letters, "dead letter")}`}
      />
    </div>
  );
}

function Figure({ title, values, note, tone }: { title: string; values: number[]; note: string; tone?: Tone }) {
  const now = values.at(-1);
  return (
    <section class="card figure" aria-label={title}>
      <div class="row">
        <span class="muted grow">{title}</span>
        <small>{note}</small>
      </div>
      <strong>{now === undefined ? "–" : compact(now)}</strong>
      <Chart values={values} span={samplesKept} tone={tone} />
    </section>
  );
}
