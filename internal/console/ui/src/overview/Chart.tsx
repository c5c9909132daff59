import type { Tone } from "../components/states";

const width = 100;
const height = 30;

/** A line from zero to the greatest value, with the newest at the right edge. span is how many values fill the width. */
export function Chart({ values, span, tone }: { values: number[]; span: number; tone?: Tone }) {
  const shown = values.slice(-span);
  const top = Math.max(1, ...shown) * 1.1;
  const x = (i: number) => (width - ((shown.length - 1 - i) * width) / (span - 1)).toFixed(1);
  const line = shown.map((value, i) => `${x(i)},${(height - (value / top) * height).toFixed(1)}`).join(" ");
  const idle = shown.every((value) => value === 0);
  return (
    <svg class={`chart ${tone ?? ""}`} viewBox={`0 0 ${width} ${height}`} preserveAspectRatio="none" aria-hidden="true">
      <path class="axis" d={`M0,${height}H${width}`} />
      {!idle && <polygon points={`${x(0)},${height} ${line} ${width},${height}`} />}
      {!idle && <polyline points={line} />}
    </svg>
  );
}
