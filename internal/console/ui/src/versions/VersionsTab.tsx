import "./versions.css";
import { useState } from "preact/hooks";
import { get } from "../api/client";
import type { Definition } from "../api/definition";
import { functionPath, readFunction } from "../api/functions";
import { useCan } from "../api/session";
import { functionHref } from "../app/router";
import { Button } from "../components/Button";
import { confirm } from "../components/confirm";
import { Select } from "../components/fields";
import { Badge, Loaded } from "../components/states";
import { type Column, Table } from "../components/Table";
import { toast } from "../components/toast";
import { CodeEditor } from "../editor/CodeEditor";
import type { TabProps } from "../function/tabs";
import type { Editing } from "../function/useEditing";
import { dateTime } from "../lib/format";
import { usePoll } from "../lib/usePoll";
import { apply, rollingBack } from "../lifecycle/apply";
import { DefinitionDiff } from "./DefinitionDiff";

interface Version {
  version: number;
  time: string;
  current: boolean;
  failed: boolean;
  changed: string[] | null;
}

export function VersionsTab({ name, query, editing }: TabProps) {
  const history = usePoll(
    (signal) => get<Version[]>(functionPath(name, "/history"), { signal }),
    [name, editing.base.etag],
    5000,
  );
  const columns: Column<Version>[] = [
    {
      title: "Version",
      class: "tight",
      cell: ({ version }) => <a href={functionHref(name, "versions", { version })}>Version {version}</a>,
    },
    { title: "Saved", class: "tight", cell: ({ time }) => dateTime(time) },
    {
      title: "Changed",
      cell: ({ changed, current, failed }) => (
        <div class="row">
          <span class="grow">{changed?.join(", ")}</span>
          {current && <Badge tone="good">current</Badge>}
          {failed && <Badge tone="bad">could not start</Badge>}
        </div>
      ),
    },
  ];
  return (
    <Loaded poll={history}>
      {(versions) => {
        const chosen = versions.find(({ version }) => String(version) === query.get("version")) ?? versions[0];
        return (
          <div class="versions">
            <Table
              label="Versions"
              columns={columns}
              rows={versions}
              rowKey={({ version }) => version}
              selected={(row) => row === chosen}
            />
            {chosen && <Comparison key={chosen.version} name={name} chosen={chosen} versions={versions} editing={editing} />}
          </div>
        );
      }}
    </Loaded>
  );
}

function useVersion(name: string, version?: number) {
  const read = (signal: AbortSignal) => get<{ function: Definition }>(functionPath(name, `/history/${version}`), { signal });
  return usePoll(async (signal) => (version ? (await read(signal)).function : null), [name, version]);
}

function Comparison({
  name,
  chosen,
  versions,
  editing,
}: {
  name: string;
  chosen: Version;
  versions: Version[];
  editing: Editing;
}) {
  const can = useCan();
  const { version } = chosen;
  const others = versions.filter((other) => other.version !== version).map((other) => other.version);
  const [against, setAgainst] = useState(others.find((other) => other < version) ?? 0);
  const after = useVersion(name, version);
  const before = useVersion(name, against);

  async function rollBack(to: Definition) {
    const body = (
      <>
        <p>
          This saves it as a new version, with the present secrets. A running function is paused and resumed if need be, and keeps
          its position and timers. What handlers have written is not undone.
        </p>
        <DefinitionDiff before={editing.base.definition} after={to} />
      </>
    );
    if (!(await confirm({ title: `Roll back to version ${version}?`, body, action: "Roll back function", wide: true }))) return;
    const etag = await apply(editing.base, rollingBack(name, version), { mayPause: true });
    if (etag === undefined) return;
    editing.saved(editing.draft, { ...(await readFunction(name)), etag });
    toast(`${name} has the definition of version ${version}.`);
  }

  const options = { 0: "Its whole code", ...Object.fromEntries(others.map((other) => [other, `Changes from version ${other}`])) };
  return (
    <section class="card stack">
      <div class="row">
        <h2 class="grow">Version {version}</h2>
        <Select label="Show" hideLabel value={String(against)} options={options} onChange={(text) => setAgainst(Number(text))} />
        {!chosen.current && can("edit", name) && (
          <Button
            disabled={editing.unsaved}
            title={editing.unsaved ? "Save or discard your edits first" : undefined}
            onClick={() => after.data && rollBack(after.data)}
          >
            Roll back to this
          </Button>
        )}
      </div>
      <Loaded poll={after}>
        {(shown) => (
          <Loaded poll={before}>
            {(earlier) =>
              shown &&
              (earlier ? (
                <DefinitionDiff before={earlier} after={shown} />
              ) : (
                <CodeEditor label={`Code of version ${version}`} value={shown.appcode} />
              ))
            }
          </Loaded>
        )}
      </Loaded>
    </section>
  );
}
