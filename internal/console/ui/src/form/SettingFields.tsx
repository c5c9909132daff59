import type { Definition } from "../api/definition";
import { Checkbox, Select, TextField } from "../components/fields";
import { type Setting, settingGroups } from "./settings";

type Settings = Definition["settings"];

export function SettingFields({ settings, onChange }: { settings: Settings; onChange: (settings: Settings) => void }) {
  return Object.entries(settingGroups).map(([title, group]) => (
    <div key={title} class="stack setting-group">
      <h3>{title}</h3>
      <div class="field-grid">
        {group.map((setting) => (
          <SettingField
            key={setting.key}
            setting={setting}
            value={settings[setting.key]}
            onChange={(value) => onChange({ ...settings, [setting.key]: value })}
          />
        ))}
      </div>
    </div>
  ));
}

function SettingField({ setting, value, onChange }: { setting: Setting; value: unknown; onChange: (value: unknown) => void }) {
  const { label, hint, fallback, options } = setting;
  if (options)
    return <Select label={label} hint={hint} options={options} value={String(value ?? fallback)} onChange={onChange} />;
  if (typeof fallback === "boolean")
    return <Checkbox label={label} hint={hint} value={Boolean(value ?? fallback)} onChange={onChange} />;
  // What is not a whole number goes to the server as it was typed, which says what is wrong with it.
  const change = (text: string) => onChange(/^\d{1,15}$/.test(text) ? Number(text) : text || undefined);
  return (
    <TextField
      label={label}
      hint={hint}
      pattern="\d*"
      placeholder={String(fallback)}
      value={String(value ?? "")}
      onChange={change}
    />
  );
}
