// Keeps the editor within the content policy, which forbids inline styles.
import { EditorView } from "@codemirror/view";
import { StyleModule } from "style-mod";

// CodeMirror uses a constructed sheet, and not a <style>, for a root without a head.
const headless = {
  ownerDocument: document,
  get adoptedStyleSheets() {
    return document.adoptedStyleSheets;
  },
  set adoptedStyleSheets(sheets) {
    document.adoptedStyleSheets = sheets;
  },
} as ShadowRoot;
const mount = StyleModule.mount;
StyleModule.mount = (_, modules) => mount(headless, modules);

/** Types over a selection itself, since Chrome would wrap the new text in the old one's style. */
export const typingOver = EditorView.domEventHandlers({
  beforeinput({ inputType, data }, view) {
    const { state } = view;
    const { from, to } = state.selection.main;
    if (inputType !== "insertText" || !data || from === to || state.readOnly) return false;
    const insert = () => state.update(state.replaceSelection(data), { userEvent: "input.type", scrollIntoView: true });
    if (!state.facet(EditorView.inputHandler).some((handle) => handle(view, from, to, data, insert))) view.dispatch(insert());
    return true;
  },
});
