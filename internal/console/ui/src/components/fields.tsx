import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";

interface FieldProps<T> {
  label: string;
  /** Keeps the label for screen readers only. */
  hideLabel?: boolean;
  hint?: ComponentChildren;
  value: T;
  onChange: (value: T) => void;
  disabled?: boolean;
  required?: boolean;
}

interface Control {
  id: string;
  "aria-describedby"?: string;
}

type Labelling = Pick<FieldProps<unknown>, "label" | "hideLabel" | "hint">;

function Field({ label, hideLabel, hint, children }: Labelling & { children: (control: Control) => ComponentChildren }) {
  const id = useId();
  return (
    <div class="field">
      <label for={id} class={hideLabel ? "unseen" : ""}>
        {label}
      </label>
      {children({ id, "aria-describedby": hint ? `${id}-hint` : undefined })}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

interface TextFieldProps extends FieldProps<string> {
  type?: "text" | "search" | "password" | "number" | "datetime-local";
  placeholder?: string;
  pattern?: string;
  autocomplete?: string;
  autofocus?: boolean;
  min?: number;
  step?: number;
  mono?: boolean;
}

export function TextField({ label, hideLabel, hint, onChange, mono, type, ...input }: TextFieldProps) {
  return (
    <Field label={label} hideLabel={hideLabel} hint={hint}>
      {(control) => (
        <input
          autocomplete="off"
          spellcheck={false}
          class={mono ? "mono" : ""}
          type={(type ?? "text") as "text"}
          onInput={(event) => onChange(event.currentTarget.value)}
          {...input}
          {...control}
        />
      )}
    </Field>
  );
}

/** options maps each value to its text, or lists values that are their own text. */
export function Select({
  label,
  hideLabel,
  hint,
  onChange,
  options,
  ...select
}: FieldProps<string> & { options: Record<string, string> | string[] }) {
  const entries = Array.isArray(options) ? options.map((value) => [value, value || "Choose…"]) : Object.entries(options);
  return (
    <Field label={label} hideLabel={hideLabel} hint={hint}>
      {(control) => (
        <select onChange={(event) => onChange(event.currentTarget.value)} {...select} {...control}>
          {entries.map(([value, text]) => (
            <option key={value} value={value}>
              {text}
            </option>
          ))}
        </select>
      )}
    </Field>
  );
}

export function Checkbox({ label, hideLabel, hint, value, onChange, disabled }: FieldProps<boolean>) {
  return (
    <Field label={label} hideLabel={hideLabel} hint={hint}>
      {(control) => (
        <input
          type="checkbox"
          checked={value}
          disabled={disabled}
          onChange={(event) => onChange(event.currentTarget.checked)}
          {...control}
        />
      )}
    </Field>
  );
}

export interface Choice<T> {
  value: T;
  label: string;
  hint?: string;
}

/** Radio buttons, each with a line that explains it. */
export function Choices<T extends string>({ label, value, onChange, choices }: FieldProps<T> & { choices: Choice<T>[] }) {
  const group = useId();
  return (
    <fieldset class="choices">
      <legend>{label}</legend>
      {choices.map((choice) => (
        <Field key={choice.value} label={choice.label} hint={choice.hint}>
          {(control) => (
            <input
              type="radio"
              name={group}
              checked={choice.value === value}
              onChange={() => onChange(choice.value)}
              {...control}
            />
          )}
        </Field>
      ))}
    </fieldset>
  );
}

/** One line high until the text has more. */
export function TextArea({
  label,
  hint,
  onChange,
  mono,
  ...area
}: FieldProps<string> & { placeholder?: string; mono?: boolean }) {
  const rows = Math.min(area.value.split("\n").length, 8);
  return (
    <Field label={label} hint={hint}>
      {(control) => (
        <textarea
          rows={rows}
          spellcheck={!mono}
          class={mono ? "mono" : ""}
          onInput={(event) => onChange(event.currentTarget.value)}
          {...area}
          {...control}
        />
      )}
    </Field>
  );
}
