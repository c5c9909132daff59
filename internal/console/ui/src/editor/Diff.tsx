import { unifiedMergeView } from "@codemirror/merge";
import { EditorView } from "@codemirror/view";
import { useMemo } from "preact/hooks";
import { CodeEditor, type Language } from "./CodeEditor";

export interface DiffProps {
  label: string;
  before: string;
  after: string;
  language?: Language;
}

/** Shows after, with the lines that it took from before in red and those that it added in green. */
export function Diff({ label, before, after, language }: DiffProps) {
  const changes = useMemo(
    () => [unifiedMergeView({ original: before, mergeControls: false, collapseUnchanged: {} }), EditorView.lineWrapping],
    [before, after],
  );
  return <CodeEditor key={changes} label={label} value={after} language={language} extensions={changes} />;
}
