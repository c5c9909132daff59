import type { ComponentChildren } from "preact";
import { sentence } from "../lib/format";
import type { Polled } from "../lib/usePoll";

export type Tone = "good" | "warn" | "bad" | "info" | "neutral";

export function Badge({ tone = "neutral", children }: { tone?: Tone; children: ComponentChildren }) {
  return <span class={`badge ${tone}`}>{children}</span>;
}

/** A bad one is read out to users of screen readers, unless it is silent. */
export function Notice({ tone = "info", silent, children }: { tone?: Tone; silent?: boolean; children: ComponentChildren }) {
  return (
    <div class={`notice ${tone}`} role={tone === "bad" && !silent ? "alert" : undefined}>
      {children}
    </div>
  );
}

/** Says that there is nothing here, and in its children how something gets here. */
export function Empty({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <h3>{title}</h3>
      {children}
    </div>
  );
}

export function ErrorState({ error, retry }: { error: Error; retry?: () => void }) {
  return (
    <Notice tone="bad">
      <div class="row">
        <span class="grow lines">{sentence(error.message)}</span>
        {retry && (
          <button type="button" class="button small" onClick={retry}>
            Try again
          </button>
        )}
      </div>
    </Notice>
  );
}

/** Shows a poll's data, under its error if it has one. */
export function Loaded<T>({ poll, children }: { poll: Polled<T>; children: (data: T) => ComponentChildren }) {
  return (
    <>
      {poll.error && <ErrorState error={poll.error} retry={poll.reload} />}
      {poll.data !== undefined ? children(poll.data) : !poll.error && <p class="loading">Loading…</p>}
    </>
  );
}
