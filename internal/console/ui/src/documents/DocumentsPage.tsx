import "./documents.css";
import { useState } from "preact/hooks";
import { keyspaceText } from "../api/keyspaces";
import { useCan } from "../api/session";
import { href, navigate, type Route } from "../app/router";
import { Button } from "../components/Button";
import { TextField } from "../components/fields";
import { KeyspacePicker, useKeyspaces } from "../components/KeyspacePicker";
import { Empty } from "../components/states";
import { useLive } from "../overview/live";
import { DocumentPanel } from "./DocumentPanel";
import { documentHref, type Place } from "./documents";
import { KeyList } from "./KeyList";
import { NewDocument } from "./NewDocument";

/** Without a choice, the page opens on a function's source. */
function useKeyspace(query: URLSearchParams): string {
  const can = useCan();
  const known = (useKeyspaces().data ?? []).map(keyspaceText).filter((keyspace) => can("readData", keyspace));
  const live = useLive();
  const source = live?.functions.find((fn) => known.includes(fn.source))?.source;
  return query.get("keyspace") ?? (live && (source ?? known[0])) ?? "";
}

export function DocumentsPage({ route: { query } }: { route: Route }) {
  const can = useCan();
  const keyspace = useKeyspace(query);
  const [wanted, setWanted] = useState("");
  const [creating, setCreating] = useState(false);
  const [changes, setChanges] = useState(0);
  const changed = () => setChanges((n) => n + 1);
  const key = query.get("key");
  const opened: Place | undefined = key ? { keyspace, key, key_base64: query.get("key_base64") ?? undefined } : undefined;

  function open(event: Event) {
    event.preventDefault();
    navigate(documentHref({ keyspace, key: wanted }));
  }

  return (
    <div class="stack full">
      <h1>Documents</h1>
      <div class="row bottom document-bar">
        <KeyspacePicker
          label="Keyspace"
          value={keyspace}
          creatable={can("administer")}
          onChange={(keyspace) => navigate(href(["documents"], { keyspace }))}
        />
        <form class="row bottom" onSubmit={open}>
          <TextField label="Find by key" mono value={wanted} onChange={setWanted} disabled={!keyspace} />
          <Button submit disabled={!keyspace || !wanted}>
            Open
          </Button>
        </form>
        <span class="grow" />
        {keyspace && can("writeData", keyspace) && (
          <Button kind="primary" onClick={() => setCreating(true)}>
            New document
          </Button>
        )}
      </div>
      {keyspace ? (
        <div class="document-browser full">
          <KeyList key={keyspace} keyspace={keyspace} opened={opened} changes={changes} />
          {opened ? (
            <DocumentPanel key={documentHref(opened)} place={opened} onChanged={changed} />
          ) : (
            <Empty title="No document is open">
              <p>Choose one, change it, and watch what your functions make of it.</p>
            </Empty>
          )}
        </div>
      ) : (
        <Empty title="Choose a keyspace">
          <p>Documents are in a collection, and rows in a table.</p>
        </Empty>
      )}
      {creating && <NewDocument keyspace={keyspace} onCreated={changed} onClose={() => setCreating(false)} />}
    </div>
  );
}
