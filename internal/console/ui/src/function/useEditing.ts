import { useLayoutEffect, useState } from "preact/hooks";
import type { Definition } from "../api/definition";
import type { Stored } from "../api/functions";
import { carryOver, same } from "./carryOver";

export interface Editing {
  /** The definition with the user's edits, saved or not. */
  draft: Definition;
  /** What the edits began from. */
  base: Stored;
  unsaved: boolean;
  /** Another version than base is stored. */
  outdated: boolean;
  edit: (change: Partial<Definition>) => void;
  /** Drops the edits. */
  discard: () => void;
  /** Takes what a save of sent has stored. Edits made meanwhile stay. */
  saved: (sent: Definition, stored: Stored) => void;
}

/** Follows the stored definition while there are no edits. With edits it keeps their base, so that a stale save is refused. */
export function useEditing(stored: Stored, reload: () => void): Editing {
  const [{ base, draft }, set] = useState({ base: stored, draft: stored.definition });
  const unsaved = !same(draft, base.definition);
  const outdated = stored.etag !== base.etag;
  const discard = () => set({ base: stored, draft: stored.definition });

  useLayoutEffect(() => {
    if (outdated && !unsaved) discard();
  }, [stored]);

  return {
    draft,
    base,
    unsaved,
    outdated,
    discard,
    edit: (change) => set((now) => ({ ...now, draft: { ...now.draft, ...change } })),
    saved(sent, next) {
      set((now) => ({ base: next, draft: carryOver(sent, now.draft, next.definition) }));
      reload();
    },
  };
}
