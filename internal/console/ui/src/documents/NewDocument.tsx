import { useState } from "preact/hooks";
import { navigate } from "../app/router";
import { Dialog } from "../components/Dialog";
import { TextField } from "../components/fields";
import { CodeEditor } from "../editor/CodeEditor";
import { documentHref, writeDocument } from "./documents";

export function NewDocument({ keyspace, onCreated, onClose }: { keyspace: string; onCreated: () => void; onClose: () => void }) {
  const [key, setKey] = useState("");
  const [text, setText] = useState("{\n  \n}");
  async function create() {
    await writeDocument({ keyspace, key }, text);
    onCreated();
    navigate(documentHref({ keyspace, key }));
  }
  return (
    <Dialog title={`New document in ${keyspace}`} action="Create document" onSubmit={create} onClose={onClose}>
      <TextField label="Key" mono required value={key} onChange={setKey} />
      <CodeEditor label="Body" language="json" value={text} onChange={setText} />
    </Dialog>
  );
}
