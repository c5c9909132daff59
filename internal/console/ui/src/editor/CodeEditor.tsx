import { autocompletion, closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { javascript } from "@codemirror/lang-javascript";
import { json } from "@codemirror/lang-json";
import { bracketMatching, indentOnInput, indentUnit } from "@codemirror/language";
import { searchKeymap } from "@codemirror/search";
import { Annotation, Compartment, EditorState, type Extension, StateEffect } from "@codemirror/state";
import { drawSelection, EditorView, highlightActiveLine, keymap, lineNumbers } from "@codemirror/view";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { typingOver } from "./contentPolicy";
import { look } from "./look";

const languages = { javascript, json, text: () => [] };

export type Language = keyof typeof languages;

export interface CodeEditorProps {
  /** The accessible name of the text box. */
  label: string;
  value: string;
  /** Without it the text is read-only. */
  onChange?: (value: string) => void;
  language?: Language;
  /** A new identity reconfigures the editor, so keep it in a constant or useMemo. */
  extensions?: Extension;
  onView?: (view: EditorView) => void;
  /** Takes its parent's height. Otherwise it grows with the text, up to a limit. */
  fill?: boolean;
}

const fromProps = Annotation.define<true>();

const editing = [
  history(),
  indentOnInput(),
  indentUnit.of("    "),
  closeBrackets(),
  autocompletion({ icons: false }),
  highlightActiveLine(),
  keymap.of([...closeBracketsKeymap, ...historyKeymap, indentWithTab]),
];

export function CodeEditor({ label, value, onChange, language = "javascript", extensions, onView, fill }: CodeEditorProps) {
  const parent = useRef<HTMLDivElement>(null);
  const [view, setView] = useState<EditorView>();
  const latest = useRef(onChange);
  latest.current = onChange;

  useLayoutEffect(() => {
    const report = EditorView.updateListener.of(({ docChanged, transactions, state }) => {
      if (docChanged && !transactions.some((t) => t.annotation(fromProps))) latest.current?.(state.doc.toString());
    });
    const basics = [look, typingOver, lineNumbers(), drawSelection(), bracketMatching(), report];
    const created = new EditorView({ parent: parent.current ?? undefined, doc: value, extensions: basics });
    setView(created);
    onView?.(created);
    return () => created.destroy();
  }, []);

  useLayoutEffect(() => {
    if (!view || view.state.doc.toString() === value) return;
    view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert: value }, annotations: fromProps.of(true) });
  }, [view, value]);

  const readOnly = !onChange;
  const mode = useMemo(
    () => [
      readOnly ? EditorState.readOnly.of(true) : editing,
      keymap.of([...defaultKeymap, ...searchKeymap]),
      languages[language](),
      EditorView.contentAttributes.of({ "aria-label": label }),
    ],
    [readOnly, language, label],
  );
  useExtension(view, mode);
  useExtension(view, extensions);

  return <div ref={parent} class={`editor ${fill ? "fill" : ""}`} />;
}

/** Adds an extension to an editor for as long as the calling component lives. */
export function useExtension(view: EditorView | undefined, extension: Extension = nothing) {
  const [slot] = useState(() => new Compartment());
  useLayoutEffect(() => {
    if (!view) return;
    view.dispatch({
      effects: slot.get(view.state) ? slot.reconfigure(extension) : StateEffect.appendConfig.of(slot.of(extension)),
    });
    return () => view.dispatch({ effects: slot.reconfigure(nothing) });
  }, [view, extension]);
}

const nothing: Extension = [];

/** The offset of a line and column, both from 1, or of the nearest place that exists. */
export function offsetOf({ doc }: EditorState, line: number, column = 1): number {
  const { from, to } = doc.line(Math.min(Math.max(line, 1), doc.lines));
  return Math.min(from + Math.max(column - 1, 0), to);
}

export function goToLine(view: EditorView, line: number, column?: number) {
  const anchor = offsetOf(view.state, line, column);
  view.dispatch({ selection: { anchor }, effects: EditorView.scrollIntoView(anchor, { y: "center" }) });
  view.focus();
}
