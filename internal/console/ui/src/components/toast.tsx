import { sentence } from "../lib/format";
import { Store, useStore } from "../lib/store";

interface Toast {
  id: number;
  text: string;
  failed: boolean;
}

const toasts = new Store<Toast[]>([]);
let lastId = 0;

const dismiss = (id: number) => toasts.set(toasts.value.filter((other) => other.id !== id));

function add(text: string, failed: boolean): number {
  toasts.set([...toasts.value.filter((other) => !other.failed && other.text !== text).slice(-2), { id: ++lastId, text, failed }]);
  return lastId;
}

/** Tells of a success for a few seconds. */
export function toast(text: string) {
  setTimeout(dismiss, 4000, add(text, false));
}

/** Tells of a failure until it is dismissed, or other news comes. */
export function toastError(error: unknown) {
  add(sentence(error instanceof Error ? error.message : String(error)), true);
}

export function Toasts() {
  return (
    <div class="toasts" aria-live="polite">
      {useStore(toasts).map(({ id, text, failed }) => (
        <div key={id} class={`toast ${failed ? "bad" : "good"}`} role={failed ? "alert" : "status"}>
          <span>{text}</span>
          <button type="button" class="button quiet small" aria-label="Dismiss" onClick={() => dismiss(id)}>
            ×
          </button>
        </div>
      ))}
    </div>
  );
}
