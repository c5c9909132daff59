import { useLayoutEffect, useState } from "preact/hooks";
import type { Definition } from "../api/definition";
import type { Stored } from "../api/functions";

export interface Editing {
  /** The definition with the user's edits, saved or not. */
  draft: Definition;
  /** What the edits began from. */
  base: Stored;
  unsaved: boolean;
  edit: (change: Partial<Definition>) => void;
  /** Drops the edits. */
  discard: () => void;
  /** Takes what a save of sent has stored. Edits made meanwhile stay. */
  saved: (sent: Definition, stored: Stored) => void;
}

/** Follows the stored definition while there are no edits. With edits it keeps their base, so that a stale save is refused. */
export function useEditing(stored: Stored): Editing {
  const [{ base, draft }, set] = useState({ base: stored, draft: stored.definition });
  const unsaved = draft !== base.definition && JSON.stringify(draft) !== JSON.stringify(base.definition);
  const discard = () => set({ base: stored, draft: stored.definition });

  useLayoutEffect(() => {
    if (!unsaved && stored.etag !== base.etag) discard();
  }, [stored]);

  return {
    draft,
    base,
    unsaved,
    discard,
    edit: (change) => set((now) => ({ ...now, draft: { ...now.draft, ...change } })),
    saved: (sent, next) => set((now) => ({ base: next, draft: now.draft === sent ? next.definition : now.draft })),
  };
}
