import { useState } from "preact/hooks";
import { Badge, type Tone } from "../components/states";
import { indentJson } from "../documents/json";
import { Diff } from "../editor/Diff";
import { count, dateTime } from "../lib/format";
import type { Effect, ListedDocument } from "./api";

const kinds: Record<Effect["kind"], [text: string, tone: Tone, note?: string]> = {
  log: ["log", "neutral"],
  write: ["write", "good"],
  dropped: ["dropped", "warn", "The document has a newer version, so the write-back guard would drop this write."],
  curl: ["curl", "info", "Not sent. The handler got status 200 and no body."],
  query: ["query", "warn", "Not run, since it may write. The handler got no rows."],
  read: ["query", "neutral", "Run, read-only."],
  createTimer: ["timer", "info"],
  cancelTimer: ["cancel timer", "info"],
};

/** Each diff is an editor, so only the first few start open. */
const openDiffs = 10;

export function Effects({ effects }: { effects: Effect[] }) {
  let writes = 0;
  return (
    <ol class="effects" aria-label="Effects">
      {effects.map((effect, i) => {
        const [text, tone, note] = kinds[effect.kind];
        return (
          <li key={i}>
            <Badge tone={tone}>{text}</Badge>
            <span class="mono lines">{headingOf(effect)}</span>
            {effect.kind === "write" ? <Write effect={effect} startsOpen={++writes <= openDiffs} /> : <Body effect={effect} />}
            {note && <small>{note}</small>}
          </li>
        );
      })}
    </ol>
  );
}

function headingOf({ kind, operation, keyspace, key, url, params, expiry, callback, due_ms, body }: Effect) {
  if (kind === "log" || kind === "query" || kind === "read") return body;
  if (kind === "curl") return `${operation} ${url}${params ? `?${params}` : ""}`;
  if (callback) return `${callback} "${key}"${due_ms === undefined ? "" : ` at ${dateTime(due_ms)}`}`;
  return `${operation} ${key} in ${keyspace}${expiry ? `, expires ${dateTime(expiry * 1000)}` : ""}`;
}

function Body({ effect: { kind, body, params, size } }: { effect: Effect }) {
  const text = kind === "query" || kind === "read" ? params : kind !== "log" && body;
  return (
    <>
      {text && <pre>{text}</pre>}
      {size && <small>Only the start of {count(size)} bytes is shown.</small>}
    </>
  );
}

function textOf(document?: ListedDocument): string {
  if (!document) return "";
  if (document.binary) return `(binary, ${count(document.size)} bytes)`;
  const cut = new TextEncoder().encode(document.body).length < document.size;
  return indentJson(document.body) + (cut ? `\n… (${count(document.size)} bytes in all)` : "");
}

function Write({ effect: { key, before, after }, startsOpen }: { effect: Effect; startsOpen: boolean }) {
  const [open, setOpen] = useState(startsOpen);
  const [was, is] = [textOf(before), textOf(after)];
  const summary = !before ? "New document" : !after ? "Deleted" : was === is ? "No difference to show" : "Changed";
  return (
    <details open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{summary}</summary>
      {open &&
        (summary === "Changed" ? (
          <Diff label={`Write to ${key}`} language="json" before={was} after={is} />
        ) : (
          <pre class={after ? "" : "deleted"}>{is || was}</pre>
        ))}
    </details>
  );
}
