import type { EditorView } from "@codemirror/view";
import { useLayoutEffect } from "preact/hooks";
import { toastError } from "../components/toast";

/** Binds keys such as "Shift+F11" or "Ctrl+Enter" in the whole window, while the editor is in view and no dialog is. */
export function useKeys(view: EditorView, actions: Record<string, (() => unknown) | undefined>) {
  useLayoutEffect(() => {
    function press(event: KeyboardEvent) {
      const held = `${event.ctrlKey || event.metaKey ? "Ctrl+" : ""}${event.shiftKey ? "Shift+" : ""}`;
      const action = actions[held + event.key];
      if (!action || !view.dom.offsetParent || document.querySelector("dialog[open]")) return;
      event.preventDefault();
      event.stopPropagation();
      Promise.resolve(action()).catch(toastError);
    }
    addEventListener("keydown", press, true);
    return () => removeEventListener("keydown", press, true);
  });
}
