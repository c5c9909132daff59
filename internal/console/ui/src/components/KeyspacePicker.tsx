import { useState } from "preact/hooks";
import {
  createKeyspace,
  type Keyspace,
  keyspaceText,
  type ListedKeyspace,
  listKeyspaces,
  onPostgres,
  parseKeyspace,
} from "../api/keyspaces";
import { useCan } from "../api/session";
import { Store, useStore } from "../lib/store";
import { usePoll } from "../lib/usePoll";
import { Button } from "./Button";
import { Dialog } from "./Dialog";
import { Select, TextField } from "./fields";

// Every picker on a page shares one list, and one request for it.
const creations = new Store(0);
let listing: Promise<ListedKeyspace[]> | undefined;

export function useKeyspaces() {
  const list = () => (listing ??= listKeyspaces().finally(() => (listing = undefined)));
  return usePoll(list, [useStore(creations)]);
}

const tableToCome = "A deploy makes this table if the function uses timers.";
const tablesLeftOut = "A table is listed if the role may use it, and its name has only letters, digits, _, - and %.";

export interface KeyspacePickerProps {
  /** The selects are named "LABEL bucket", "LABEL scope" and "LABEL collection". */
  label: string;
  /** BUCKET.SCOPE.COLLECTION, or empty. */
  value: string;
  onChange: (keyspace: string) => void;
  hint?: string;
  /** Offers * as a scope and as a collection. */
  wildcards?: boolean;
  /** Offers an administrator to create a keyspace. */
  creatable?: boolean;
  /** The keyspace is for timers, whose PostgreSQL table a deploy makes. */
  metadata?: boolean;
  disabled?: boolean;
}

export function KeyspacePicker({ label, value, onChange, hint, wildcards, creatable, metadata, disabled }: KeyspacePickerProps) {
  const { data, error } = useKeyspaces();
  const administrator = useCan()("administer");
  const [creating, setCreating] = useState(false);
  const known = data ?? [];
  const chosen = parseKeyspace(value);
  const inBucket = known.filter((k) => k.bucket === chosen.bucket);
  const inScope = inBucket.filter((k) => k.scope === chosen.scope);
  const listed = value === "" || value.includes("*") || inScope.some((k) => k.collection === chosen.collection);
  const tables = onPostgres(chosen.bucket, known);
  const missing = data && !listed && !(tables && metadata);

  const options = (part: keyof Keyspace, among: Keyspace[]) => {
    const any = wildcards && part !== "bucket" ? ["*"] : [];
    return [...new Set([...among.map((k) => k[part]), chosen[part], ...any])].sort();
  };
  const pickFirst = (among: Keyspace[], otherwise: Keyspace) =>
    onChange(keyspaceText(among.find((k) => k.scope === "_default" && k.collection === "_default") ?? among[0] ?? otherwise));
  const pick = {
    bucket: (bucket: string) =>
      pickFirst(
        known.filter((k) => k.bucket === bucket),
        parseKeyspace(bucket),
      ),
    scope: (scope: string) =>
      pickFirst(
        inBucket.filter((k) => k.scope === scope),
        { ...chosen, scope, collection: "*" },
      ),
    collection: (collection: string) => onChange(keyspaceText({ ...chosen, collection })),
  };
  const select = (part: keyof Keyspace, among: Keyspace[]) => (
    <Select
      label={`${label} ${part}`}
      hideLabel
      required
      value={chosen[part]}
      options={options(part, among)}
      onChange={pick[part]}
      disabled={part !== "bucket" && !value}
    />
  );

  return (
    <>
      <fieldset class="keyspace" disabled={disabled}>
        <legend>{label}</legend>
        <div class="row">
          {select("bucket", known)}
          {select("scope", inBucket)}
          {select("collection", inScope)}
          {creatable && administrator && (
            <Button label={`New keyspace for ${label}`} onClick={() => setCreating(true)}>
              New…
            </Button>
          )}
        </div>
        {error && <small class="bad-text">Keyspaces cannot be listed: {error.message}</small>}
        {missing ? <small class="warn-text">This keyspace does not exist yet.</small> : hint && <small>{hint}</small>}
        {tables && <small>{metadata && !listed ? tableToCome : tablesLeftOut}</small>}
      </fieldset>
      {creating && <NewKeyspace like={chosen} onCreated={onChange} onClose={() => setCreating(false)} />}
    </>
  );
}

function NewKeyspace({
  like,
  onCreated,
  onClose,
}: {
  like: Keyspace;
  onCreated: (keyspace: string) => void;
  onClose: () => void;
}) {
  const [keyspace, setKeyspace] = useState(like);
  async function create() {
    await createKeyspace(keyspaceText(keyspace));
    creations.set(creations.value + 1);
    onCreated(keyspaceText(keyspace));
  }
  const field = (part: keyof Keyspace, label: string) => (
    <TextField
      label={label}
      mono
      required
      value={keyspace[part]}
      onChange={(text) => setKeyspace({ ...keyspace, [part]: text })}
    />
  );
  return (
    <Dialog title="New keyspace" action="Create keyspace" onSubmit={create} onClose={onClose}>
      <p class="muted">Whichever of the three is missing is created.</p>
      {field("bucket", "Bucket")}
      {field("scope", "Scope")}
      {field("collection", "Collection")}
    </Dialog>
  );
}
