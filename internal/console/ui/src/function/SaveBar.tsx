import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { isRefusal } from "../api/client";
import type { Definition } from "../api/definition";
import { readFunction, type Stored } from "../api/functions";
import { Button } from "../components/Button";
import { confirm } from "../components/confirm";
import { toast, toastError } from "../components/toast";
import { apply, revising } from "../lifecycle/apply";
import { DefinitionDiff } from "../versions/DefinitionDiff";
import { carryOver } from "./carryOver";
import type { Editing } from "./useEditing";

export function SaveBar({ name, editing }: { name: string; editing: Editing }) {
  const [saving, setSaving] = useState(false);

  async function store(base: Stored, definition = editing.draft): Promise<void> {
    // Looking first spares a refused request. The server still refuses a save that loses a race.
    const present = await readFunction(name);
    if (present.etag !== base.etag) return offerMerge(carryOver(base.definition, definition, present.definition), present);
    const etag = await apply(base, revising(definition));
    if (etag === undefined) return;
    editing.saved(editing.draft, { ...(await readFunction(name)), etag });
    toast(`Saved ${name}.`);
  }

  async function offerMerge(merged: Definition, newer: Stored) {
    const body = (
      <>
        <p>
          Someone has saved {name} since you began, so yours was not saved. Your edits stay in this page. Saving them over the
          newer version would change this:
        </p>
        <DefinitionDiff before={newer.definition} after={merged} />
      </>
    );
    if (await confirm({ title: "There is a newer version", body, action: "Save over it", danger: true, wide: true }))
      await store(newer, merged);
  }

  async function save() {
    if (saving || !editing.unsaved) return;
    setSaving(true);
    await store(editing.base)
      .catch((error) => (isRefusal(error, "ERR_STALE") ? store(editing.base) : Promise.reject(error)))
      .catch(toastError);
    setSaving(false);
  }

  async function discard() {
    const body = "The page goes back to the saved version.";
    if (await confirm({ title: "Discard your edits?", body, action: "Discard edits", danger: true })) editing.discard();
  }

  const latest = useRef(save);
  latest.current = save;
  useLayoutEffect(() => {
    function onKey(event: KeyboardEvent) {
      if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      latest.current();
    }
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);

  return (
    <div class="row">
      {editing.unsaved && (
        <small class="warn-text" role="status">
          {saving ? "Saving…" : editing.outdated ? "Unsaved edits, and a newer version exists" : "Unsaved edits"}
        </small>
      )}
      <Button disabled={!editing.unsaved || saving} onClick={discard}>
        Discard
      </Button>
      <Button
        kind={editing.unsaved ? "primary" : undefined}
        disabled={!editing.unsaved}
        busy={saving}
        title="Ctrl+S"
        onClick={save}
      >
        Save
      </Button>
    </div>
  );
}
