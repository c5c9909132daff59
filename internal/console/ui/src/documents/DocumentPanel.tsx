import { useRef, useState } from "preact/hooks";
import { parseKeyspace } from "../api/keyspaces";
import { useCan } from "../api/session";
import { functionHref, href, leaveFor, useLeaveGuard } from "../app/router";
import { Button } from "../components/Button";
import { confirm } from "../components/confirm";
import { Badge, Empty, ErrorState, Loaded, Notice } from "../components/states";
import { CodeEditor } from "../editor/CodeEditor";
import { count } from "../lib/format";
import { usePoll, withoutPolls } from "../lib/usePoll";
import { useLive } from "../overview/live";
import { BinaryView } from "./BinaryView";
import { deleteDocument, type Place, readDocument, type Version, writeDocument } from "./documents";

interface Props {
  place: Place;
  onChanged: () => void;
}

/** Follows the document, so that a function's write-back shows as it happens. */
export function DocumentPanel(props: Props) {
  const known = useRef<Version>(undefined);
  const large = (known.current?.bytes?.length ?? 0) > 1 << 20;
  const stored = usePoll((signal) => readDocument(props.place, known.current, signal), [], large ? 10_000 : 1000);
  known.current = stored.data;
  return (
    <section class="stack" aria-label="Open document">
      <Loaded poll={stored}>{(polled) => <Opened {...props} polled={polled} reload={stored.reload} />}</Loaded>
      <Listeners place={props.place} />
    </section>
  );
}

function Opened({ place, onChanged, polled, reload }: Props & { polled: Version; reload: () => void }) {
  const writable = useCan()("writeData", place.keyspace);
  const [draft, setDraft] = useState<{ text: string; base: Version }>();
  const [saved, setSaved] = useState<{ version: Version; over: Version }>();
  const [error, setError] = useState<Error>();
  // A save shows at once, until the next reading.
  const stored = saved?.over === polled ? saved.version : polled;
  const stale = draft !== undefined && draft.base.etag !== stored.etag;
  useLeaveGuard(draft !== undefined);

  function edit(text?: string) {
    const base = draft?.base ?? stored;
    setDraft(text === undefined || text === base.text ? undefined : { text, base });
    setError(undefined);
  }

  async function save(text: string, etag?: string) {
    try {
      setSaved({ version: await writeDocument(place, text, etag), over: polled });
      edit(undefined);
      onChanged();
    } catch (failure) {
      setError(failure as Error);
    }
    reload();
  }

  async function remove(etag: string) {
    const body = `${place.key} is deleted from ${place.keyspace} for good. Functions that listen there run OnDelete.`;
    if (!(await confirm({ title: "Delete this document?", body, action: "Delete document", danger: true }))) return;
    await withoutPolls(async () => {
      await deleteDocument(place, etag);
      leaveFor(href(["documents"], { keyspace: place.keyspace }));
    });
    onChanged();
  }

  const text = draft?.text ?? stored.text;
  const { etag, bytes } = stored;
  return (
    <>
      <div class="row">
        <h2 class="grow mono lines">{place.key}</h2>
        <small role="status">{!draft && saved && "Saved"}</small>
        {draft && <Button onClick={() => edit(undefined)}>Discard edits</Button>}
        {writable && etag && <Button onClick={() => remove(etag)}>Delete</Button>}
        {writable && text !== undefined && (
          <Button kind="primary" disabled={!draft || stale} onClick={() => save(text, draft?.base.etag)}>
            Save
          </Button>
        )}
      </div>
      {stale && (
        <Notice tone="warn">
          This document has been {etag ? "changed" : "deleted"} since you began to edit it, so your edits cannot be saved. Copy
          what you need, then discard them.
        </Notice>
      )}
      {error && !stale && <ErrorState error={error} />}
      {text !== undefined ? (
        <CodeEditor label="Document" language="json" fill value={text} onChange={writable ? edit : undefined} />
      ) : bytes ? (
        <div class="card stack binary">
          <BinaryView bytes={bytes} />
        </div>
      ) : (
        <Empty title="No such document">
          <p>It shows here as soon as something writes it.</p>
          {writable && <Button onClick={() => edit("{\n  \n}")}>Create it</Button>}
        </Empty>
      )}
    </>
  );
}

function covers(source: string, keyspace: string): boolean {
  const [wide, one] = [parseKeyspace(source), parseKeyspace(keyspace)];
  return (["bucket", "scope", "collection"] as const).every((part) => wide[part] === "*" || wide[part] === one[part]);
}

function Listeners({ place: { keyspace, key } }: { place: Place }) {
  const listening = useLive()?.functions.filter((fn) => covers(fn.source, keyspace)) ?? [];
  if (listening.length === 0) return null;
  return (
    <ul class="card listeners" aria-label="Functions that listen here">
      {listening.map((fn) => (
        <li key={fn.id} class="row">
          <a href={functionHref(fn.id)}>{fn.name}</a>
          <span class="grow muted">
            {fn.counters ? `${count(fn.counters.succeeded)} succeeded, ${count(fn.counters.failed)} failed` : ""}{" "}
            {fn.state !== "deployed" && <Badge>{fn.state}</Badge>}
          </span>
          <a class="button small" href={functionHref(fn.id, "log", { search: key })}>
            Find in log
          </a>
          <a class="button small" href={functionHref(fn.id, "code", { keyspace, key })}>
            Try or debug
          </a>
        </li>
      ))}
    </ul>
  );
}
