import { useState } from "preact/hooks";
import { isRefusal, post } from "../api/client";
import { type Definition, type Depcfg, nameOf, parseName } from "../api/definition";
import { functionPath } from "../api/functions";
import { asMetadata, asTarget, type ListedKeyspace, onPostgres, sourceOf } from "../api/keyspaces";
import { useCan } from "../api/session";
import { functionHref, leaveFor, useLeaveGuard } from "../app/router";
import { Button } from "../components/Button";
import { Choices, Select, TextField } from "../components/fields";
import { useKeyspaces } from "../components/KeyspacePicker";
import { ErrorState } from "../components/states";
import { refreshLive } from "../overview/live";
import { BindingSection, Description, KeyspaceSection, Section } from "./DefinitionFields";
import { SettingFields } from "./SettingFields";
import { switchTemplate, templates } from "./templates";

type TemplateName = keyof typeof templates;

const blank: Definition = {
  appname: "",
  appcode: templates.log.code,
  depcfg: { source_bucket: "", metadata_bucket: "" },
  settings: { dcp_stream_boundary: "everything" },
};

/** Fills in what follows from the source: the usual metadata keyspace, and the binding src. */
function followSource(depcfg: Depcfg, before: Depcfg, listed: ListedKeyspace[]): Depcfg {
  const source = sourceOf(depcfg);
  const usual = `${depcfg.source_bucket}.${onPostgres(depcfg.source_bucket, listed) ? "millrace.timers" : "eventing.metadata"}`;
  const follows = (bucket: string) => source !== "" && (bucket === "" || source !== sourceOf(before));
  return {
    ...depcfg,
    ...(source && !depcfg.metadata_bucket && asMetadata(usual)),
    buckets: depcfg.buckets?.map((b) => (b.alias === "src" && follows(b.bucket_name) ? { ...b, ...asTarget(source) } : b)),
  };
}

/** The function scopes in which the user may add a function, as BUCKET/SCOPE. */
function useScopes(listed: ListedKeyspace[]): Record<string, string> {
  const can = useCan();
  const existing = listed.map(({ bucket, scope }) => [`${bucket}/${scope}`, `${bucket}.${scope}`]);
  return Object.fromEntries([["*/*", "Global (*.*)"], ...existing].filter(([scope]) => can("edit", `${scope}/name`)));
}

export function NewFunctionPage() {
  const [draft, setDraft] = useState(blank);
  const [template, setTemplate] = useState<TemplateName>("log");
  const [chosenScope, setScope] = useState<string>();
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<Error>();
  const listed = useKeyspaces().data ?? [];
  const scopes = useScopes(listed);
  const scopeText = chosenScope ?? Object.keys(scopes)[0] ?? "";
  useLeaveGuard(draft !== blank);

  const edit = (change: Partial<Definition>) =>
    setDraft((now) => ({ ...now, ...change, depcfg: followSource(change.depcfg ?? now.depcfg, now.depcfg, listed) }));

  function chooseTemplate(name: TemplateName) {
    edit(switchTemplate(draft, templates[template], templates[name]));
    setTemplate(name);
  }

  async function create(event: Event) {
    event.preventDefault();
    const { bucket, scope } = parseName(`${scopeText}/name`);
    const json = { ...draft, function_scope: { bucket, scope } };
    const name = nameOf(json);
    setBusy(true);
    try {
      await post(functionPath(name, "/revise"), { json, headers: { "If-None-Match": "*" } });
      await refreshLive();
      leaveFor(functionHref(name, "code"));
    } catch (failure) {
      setError(
        isRefusal(failure, "ERR_STALE")
          ? new Error(`There is already a function ${name}. Choose another name.`)
          : (failure as Error),
      );
    }
    setBusy(false);
  }

  const choices = Object.entries(templates).map(([value, { label, hint }]) => ({ value: value as TemplateName, label, hint }));
  return (
    <form class="stack narrow" onSubmit={create}>
      <h1>Add function</h1>
      <Section title="General" about="A function scope groups functions, and decides who may manage them.">
        <div class="field-pair">
          <TextField
            label="Name"
            hint="Letters, digits, _ and -"
            mono
            required
            pattern="[A-Za-z0-9][\w\-]{0,99}"
            value={draft.appname}
            onChange={(appname) => edit({ appname })}
          />
          <Select label="Function scope" required value={scopeText} options={scopes} onChange={setScope} />
        </div>
        <Description draft={draft} edit={edit} />
      </Section>
      <KeyspaceSection draft={draft} edit={edit} />
      <Section title="Code" about="You edit it in the next step.">
        <div class="templates">
          <Choices label="Template" value={template} choices={choices} onChange={chooseTemplate} />
          <pre>{draft.appcode}</pre>
        </div>
      </Section>
      <BindingSection draft={draft} edit={edit} />
      <Section title="Settings" about="The defaults suit most functions.">
        <details>
          <summary>All settings</summary>
          <div class="stack">
            <SettingFields settings={draft.settings} onChange={(settings) => edit({ settings })} />
          </div>
        </details>
      </Section>
      <div class="form-actions stack">
        {error && <ErrorState error={error} />}
        <div class="row">
          <small class="grow">Nothing runs until you deploy it.</small>
          <a class="button" href="#/">
            Cancel
          </a>
          <Button submit kind="primary" busy={busy}>
            Create function
          </Button>
        </div>
      </div>
    </form>
  );
}
