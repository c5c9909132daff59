import { useState } from "preact/hooks";
import { describe, get, post } from "../api/client";
import { type Definition, nameOf } from "../api/definition";
import { Dialog } from "../components/Dialog";
import { ErrorState, Notice } from "../components/states";
import { downloadJson } from "../lib/download";
import { plural } from "../lib/format";
import { refreshLive, useLive } from "../overview/live";

/** Downloads one function's definition, or every one's. Secrets are masked. */
export async function exportFunctions(only?: string) {
  const all = await get<Definition[]>("/export");
  downloadJson(`${only?.replaceAll("/", "-") ?? "functions"}.json`, only ? all.filter((each) => nameOf(each) === only) : all);
}

interface Result {
  code: number;
  info: unknown;
  warning_info?: { warnings: string[] };
}

async function readExport(file: File) {
  const text = await file.text();
  try {
    return { text, names: [JSON.parse(text) as Definition | Definition[]].flat().map(nameOf) };
  } catch (cause) {
    throw new Error(`${file.name} is not an export of functions: ${(cause as Error).message}`);
  }
}

export function ImportDialog({ onClose }: { onClose: () => void }) {
  const [file, setFile] = useState<{ text: string; names: string[] }>();
  const [error, setError] = useState<Error>();
  const [results, setResults] = useState<Result[]>();
  const replaced = useLive()?.functions.filter((fn) => fn.state === "undeployed" && file?.names.includes(fn.id)) ?? [];

  function choose(chosen?: File) {
    setFile(undefined);
    setError(undefined);
    if (chosen) readExport(chosen).then(setFile, setError);
  }

  async function send() {
    setResults(await post<Result[]>("/import", { body: file?.text }));
    await refreshLive();
    return false;
  }

  if (results) {
    const imported = results.filter(({ code }) => code === 0);
    return (
      <Dialog key="results" title={`Imported ${imported.length} of ${plural(results.length, "function")}`} onClose={onClose}>
        {results.map(({ code, info, warning_info }, i) => (
          <Notice key={file?.names[i]} tone={code ? "bad" : warning_info ? "warn" : "good"}>
            <strong>{file?.names[i]}</strong> {code ? describe(info) : "is saved, and undeployed."}
            {warning_info?.warnings.map((warning) => (
              <div key={warning}>{warning}</div>
            ))}
          </Notice>
        ))}
      </Dialog>
    );
  }
  return (
    <Dialog title="Import functions" action="Import functions" disabled={!file} onSubmit={send} onClose={onClose}>
      <p>Choose an export of millrace or of Couchbase Eventing. Nothing is deployed, and no running function is touched.</p>
      <input
        type="file"
        accept=".json,application/json"
        aria-label="Export file"
        onChange={(event) => choose(event.currentTarget.files?.[0])}
      />
      {error && <ErrorState error={error} />}
      {file && <p class="muted">The file has {plural(file.names.length, "function")}.</p>}
      {replaced.length > 0 && <Notice tone="warn">This replaces {replaced.map((fn) => fn.id).join(", ")}.</Notice>}
    </Dialog>
  );
}
