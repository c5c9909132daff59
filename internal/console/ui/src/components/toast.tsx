import { sentence } from "../lib/format";
import { Store, useStore } from "../lib/store";

// There is one at a time, so that an old failure never stands beside a new success.
const shown = new Store<{ text: string; failed: boolean } | undefined>(undefined);

/** Tells of a success for a few seconds. */
export function toast(text: string) {
  const news = { text, failed: false };
  shown.set(news);
  setTimeout(() => shown.value === news && shown.set(undefined), 4000);
}

/** Tells of a failure until it is dismissed, or other news comes. */
export function toastError(error: unknown) {
  shown.set({ text: sentence(error instanceof Error ? error.message : String(error)), failed: true });
}

export function Toasts() {
  const news = useStore(shown);
  return (
    <div class="toasts" aria-live="polite">
      {news && (
        <div key={news} class={`toast ${news.failed ? "bad" : "good"}`} role={news.failed ? "alert" : "status"}>
          <span>{news.text}</span>
          <button type="button" class="button quiet small" aria-label="Dismiss" onClick={() => shown.set(undefined)}>
            ×
          </button>
        </div>
      )}
    </div>
  );
}
