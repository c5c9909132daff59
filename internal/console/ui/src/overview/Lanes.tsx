import type { Summary } from "../api/overview";
import { ranges } from "../lib/format";

const colours = 5;

/** Every consumer that runs one of the functions. A consumer's place here gives its colour. */
export const consumersOf = (functions: Summary[]) =>
  [...new Set(functions.flatMap((fn) => fn.workers?.map(({ consumer }) => consumer) ?? []))].sort();

const colourOf = (consumer: string, consumers: string[]) => `consumer-${consumers.indexOf(consumer) % colours}`;

const cells = (lanes: number[]) => lanes.map((lane) => `M${lane},0h.75v1h-.75z`).join("");

/** A cell for each lane, in the colour of the consumer that holds it. */
export function Lanes({ fn, consumers }: { fn: Summary; consumers: string[] }) {
  if (!fn.lanes) return null;
  const workers = fn.workers?.filter(({ lanes }) => lanes?.length) ?? [];
  const text = workers.map(({ consumer, lanes }) => `${consumer} holds ${ranges(lanes ?? [])}`).join("\n");
  return (
    <svg class="lanes" viewBox={`0 0 ${fn.lanes} 1`} preserveAspectRatio="none" role="img">
      <title>{text || "No consumer holds a lane"}</title>
      <path d={cells([...Array(fn.lanes).keys()])} />
      {workers.map(({ consumer, pid, lanes }) => (
        <path key={`${consumer} ${pid}`} class={colourOf(consumer, consumers)} d={cells(lanes ?? [])} />
      ))}
    </svg>
  );
}

export function ConsumerName({ consumer, consumers }: { consumer: string; consumers: string[] }) {
  return <span class={`consumer ${colourOf(consumer, consumers)}`}>{consumer}</span>;
}
