import type { ComponentChildren } from "preact";
import { useRef } from "preact/hooks";
import type { BucketBinding, ConstantBinding, Depcfg, UrlBinding } from "../api/definition";
import { asTarget, targetOf } from "../api/keyspaces";
import { Button } from "../components/Button";
import { Checkbox, Select, TextArea, TextField } from "../components/fields";
import { KeyspacePicker } from "../components/KeyspacePicker";

interface RowProps<Binding> {
  binding: Binding;
  change: (change: Partial<Binding>) => void;
}

export function Bindings({ depcfg, onChange }: { depcfg: Depcfg; onChange: (change: Partial<Depcfg>) => void }) {
  const [buckets, curl, constants] = [depcfg.buckets ?? [], depcfg.curl ?? [], depcfg.constants ?? []];
  return (
    <>
      <Rows kind="Bucket" list={buckets} Row={BucketRow} onChange={(buckets) => onChange({ buckets })} />
      <Rows kind="URL" list={curl} Row={UrlRow} onChange={(curl) => onChange({ curl })} />
      <Rows kind="Constant" list={constants} Row={ConstantRow} onChange={(constants) => onChange({ constants })} />
      <div class="row">
        <Button onClick={() => onChange({ buckets: [...buckets, { alias: "", bucket_name: "", access: "r" }] })}>
          Add bucket binding
        </Button>
        <Button onClick={() => onChange({ curl: [...curl, blankUrl] })}>Add URL binding</Button>
        <Button onClick={() => onChange({ constants: [...constants, { value: "", literal: "" }] })}>Add constant</Button>
      </div>
    </>
  );
}

export const blankUrl: UrlBinding = { value: "", hostname: "", auth_type: "no-auth", validate_ssl_certificate: true };

interface RowsProps<Binding> {
  kind: string;
  list: Binding[];
  Row: (props: RowProps<Binding>) => ComponentChildren;
  onChange: (list: Binding[]) => void;
}

function Rows<Binding>({ kind, list, Row, onChange }: RowsProps<Binding>) {
  return list.map((binding, i) => {
    const name = `${kind} binding ${i + 1}`;
    return (
      <fieldset key={`${name} of ${list.length}`} class="binding" aria-label={name}>
        <Row binding={binding} change={(change) => onChange(list.with(i, { ...binding, ...change }))} />
        <Button kind="quiet" label={`Remove ${name}`} onClick={() => onChange(list.toSpliced(i, 1))}>
          Remove
        </Button>
      </fieldset>
    );
  });
}

function BucketRow({ binding, change }: RowProps<BucketBinding>) {
  return (
    <>
      <TextField label="Alias" mono required value={binding.alias} onChange={(alias) => change({ alias })} />
      <div class="binding-fields">
        <KeyspacePicker
          label="Keyspace"
          wildcards
          creatable
          value={targetOf(binding)}
          onChange={(keyspace) => change(asTarget(keyspace))}
        />
        <Select
          label="Access"
          value={binding.access ?? "r"}
          options={{ r: "Read only", rw: "Read and write" }}
          onChange={(access) => change({ access: access as "r" | "rw" })}
        />
      </div>
    </>
  );
}

const authTypes = { "no-auth": "None", basic: "Basic", digest: "Digest", bearer: "Bearer" };

function UrlRow({ binding, change }: RowProps<UrlBinding>) {
  const auth = binding.auth_type || "no-auth";
  const hasPassword = (type: string) => type === "basic" || type === "digest";
  const chooseAuth = (auth_type: string) =>
    change({ auth_type, bearer_key: "", ...(!hasPassword(auth_type) && { username: "", password: "" }) });
  return (
    <>
      <TextField label="Alias" mono required value={binding.value} onChange={(value) => change({ value })} />
      <div class="binding-fields">
        <TextField
          label="URL"
          mono
          required
          placeholder="https://api.example.com/v1"
          value={binding.hostname}
          onChange={(hostname) => change({ hostname })}
        />
        <Select label="Authentication" value={auth} options={authTypes} onChange={chooseAuth} />
        {hasPassword(auth) && (
          <div class="field-grid">
            <TextField label="Username" value={binding.username ?? ""} onChange={(username) => change({ username })} />
            <Secret label="Password" value={binding.password} onChange={(password) => change({ password })} />
          </div>
        )}
        {auth === "bearer" && (
          <div class="field-grid">
            <Secret label="Bearer key" value={binding.bearer_key} onChange={(bearer_key) => change({ bearer_key })} />
          </div>
        )}
        <div class="field-grid">
          <Checkbox
            label="Validate the certificate"
            value={!!binding.validate_ssl_certificate}
            onChange={(validate_ssl_certificate) => change({ validate_ssl_certificate })}
          />
          <Checkbox
            label="Allow cookies"
            value={!!binding.allow_cookies}
            onChange={(allow_cookies) => change({ allow_cookies })}
          />
        </div>
      </div>
    </>
  );
}

const mask = "*****";

/** Shows a stored secret as an empty field, which keeps that secret for as long as it is empty. */
function Secret({ label, value = "", onChange }: { label: string; value?: string; onChange: (value: string) => void }) {
  const stored = useRef(false);
  stored.current ||= value === mask;
  return (
    <TextField
      label={label}
      type="password"
      autocomplete="new-password"
      placeholder={value === mask ? "Unchanged" : ""}
      value={value === mask ? "" : value}
      onChange={(text) => onChange(text || (stored.current ? mask : ""))}
    />
  );
}

function ConstantRow({ binding, change }: RowProps<ConstantBinding>) {
  return (
    <>
      <TextField label="Alias" mono required value={binding.value} onChange={(value) => change({ value })} />
      <TextArea
        label="Value"
        mono
        required
        placeholder={'A JavaScript expression, such as 100 or "eu"'}
        value={binding.literal}
        onChange={(literal) => change({ literal })}
      />
    </>
  );
}
