import { get } from "../api/client";
import { functionPath } from "../api/functions";
import { Select, TextField } from "../components/fields";
import { KeyspacePicker } from "../components/KeyspacePicker";
import { ErrorState } from "../components/states";
import { CodeEditor } from "../editor/CodeEditor";
import { usePoll } from "../lib/usePoll";
import type { RunRequest } from "./api";

const kinds = {
  stored: "A stored document",
  typed: "A document that I type",
  delete: "A deletion",
  expiry: "An expiry",
  letter: "A dead letter",
  next: "The next change (debugger)",
};

export interface Choice {
  kind: keyof typeof kinds;
  key: string;
  /** Counts only if the source has wildcards. */
  keyspace: string;
  document: string;
  letter: string;
  prefix: string;
}

export const firstChoice: Choice = { kind: "stored", key: "", keyspace: "", document: "{\n  \n}", letter: "", prefix: "" };

/** What a link from another page has chosen. */
export function linkedChoice(query: URLSearchParams): Partial<Choice> {
  const [letter, key] = [query.get("letter"), query.get("key")];
  if (letter) return { kind: "letter", letter };
  return key ? { kind: "stored", key, keyspace: query.get("keyspace") ?? "" } : {};
}

/** Gives nothing while the choice lacks something. */
export function eventOf(choice: Choice, source: string): Omit<RunRequest, "function"> | undefined {
  const { kind, key, letter } = choice;
  if (kind === "next") return { next: true, key_prefix: choice.prefix };
  if (kind === "letter") return letter ? { letter } : undefined;
  const place = { key, keyspace: source.includes("*") ? choice.keyspace : undefined };
  if (!key || place.keyspace === "") return;
  return kind === "typed" ? { ...place, document: choice.document } : { ...place, event: kind === "stored" ? "update" : kind };
}

interface Props {
  name: string;
  source: string;
  choice: Choice;
  onChange: (change: Partial<Choice>) => void;
}

export function EventPicker(props: Props) {
  const { source, choice, onChange } = props;
  const { kind } = choice;
  const byKey = kind !== "letter" && kind !== "next";
  return (
    <>
      <div class="event-picker">
        <Select label="Run on" value={kind} options={kinds} onChange={(kind) => onChange({ kind: kind as Choice["kind"] })} />
        {byKey && <TextField label="Document key" mono value={choice.key} onChange={(key) => onChange({ key })} />}
        {kind === "letter" && <LetterPicker {...props} />}
        {kind === "next" && (
          <TextField
            label="Key prefix"
            mono
            placeholder="Any key"
            value={choice.prefix}
            onChange={(prefix) => onChange({ prefix })}
          />
        )}
      </div>
      {byKey && source.includes("*") && (
        <KeyspacePicker label="Document's" value={choice.keyspace} onChange={(keyspace) => onChange({ keyspace })} />
      )}
      {kind === "typed" && (
        <CodeEditor
          label="Typed document"
          language="json"
          value={choice.document}
          onChange={(document) => onChange({ document })}
        />
      )}
    </>
  );
}

function LetterPicker({ name, choice, onChange }: Props) {
  const { data, error } = usePoll(
    (signal) =>
      get<{ letter: string; id: string; event: string }[]>(functionPath(name, "/dead-letters"), {
        query: { limit: 100 },
        signal,
      }),
    [name, choice.letter],
  );
  if (error) return <ErrorState error={error} />;
  const options = {
    "": data?.length === 0 ? "There are none" : "Choose…",
    ...(choice.letter && { [choice.letter]: choice.letter }),
    ...Object.fromEntries((data ?? []).map(({ letter, id, event }) => [letter, `${id} (${event})`])),
  };
  return <Select label="Dead letter" value={choice.letter} options={options} onChange={(letter) => onChange({ letter })} />;
}
