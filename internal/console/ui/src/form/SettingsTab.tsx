import { useCan } from "../api/session";
import type { TabProps } from "../function/tabs";
import { BindingSection, Description, KeyspaceSection, Section } from "./DefinitionFields";
import { SettingFields } from "./SettingFields";

export function SettingsTab({ name, fn, editing: { draft, edit } }: TabProps) {
  const can = useCan();
  return (
    <fieldset class="stack" disabled={!can("edit", name)}>
      <Section title="General" about="The name and function scope cannot change.">
        <Description draft={draft} edit={edit} />
      </Section>
      <KeyspaceSection draft={draft} edit={edit} fixed={fn.state !== "undeployed"} />
      <BindingSection draft={draft} edit={edit} />
      <Section title="Settings" about="An empty field takes its default.">
        <SettingFields settings={draft.settings} onChange={(settings) => edit({ settings })} />
      </Section>
    </fieldset>
  );
}
