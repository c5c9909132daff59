import { setDiagnostics } from "@codemirror/lint";
import type { EditorView } from "@codemirror/view";
import { useEffect, useMemo, useState } from "preact/hooks";
import { type CompileError, describe, post } from "../api/client";
import type { Definition } from "../api/definition";
import { Button } from "../components/Button";
import { CodeEditor, goToLine, offsetOf } from "../editor/CodeEditor";
import { handlerCompletion } from "../editor/completion";

export interface CodePaneProps {
  draft: Definition;
  /** Without it the code is read-only. */
  onChange?: (code: string) => void;
  view?: EditorView;
  onView: (view: EditorView) => void;
}

/** A function's code, with completion and the server's verdict on it. */
export function CodePane({ draft, onChange, view, onView }: CodePaneProps) {
  const completion = useMemo(() => handlerCompletion(draft.depcfg), [draft.depcfg]);
  const errors = useCompileErrors(onChange && view, draft);
  const [first] = errors ?? [];
  return (
    <div class="code-pane">
      <CodeEditor label="Code" fill value={draft.appcode} onChange={onChange} extensions={completion} onView={onView} />
      <div class="row">
        <small class={`grow ${first ? "bad-text" : ""}`} role="status" aria-label="Compilation">
          {first ? describe(first) : errors && "The code compiles."}
        </small>
        {view && first && first.line_number > 0 ? (
          <Button small onClick={() => goToLine(view, first.line_number, first.column_number)}>
            Go to the error
          </Button>
        ) : (
          <small>
            {onChange ? "Ctrl+Space completes. Esc, then Tab, leaves the editor." : "Your role may not edit this code."}
          </small>
        )}
      </div>
    </div>
  );
}

const typingPauseMs = 400;

/** Has the server compile the draft after each pause in typing, and marks what it finds. */
function useCompileErrors(view: EditorView | undefined, draft: Definition) {
  const [errors, setErrors] = useState<CompileError[]>();
  useEffect(() => {
    if (!view) return;
    const stop = new AbortController();
    const timer = setTimeout(async () => {
      // A save reports whatever keeps the server from answering.
      const answer = await post<{ errors: CompileError[] }>("/compile", { json: draft, signal: stop.signal }).catch(
        () => undefined,
      );
      if (stop.signal.aborted) return;
      setErrors(answer?.errors);
      const placed = answer?.errors.filter(({ line_number }) => line_number > 0) ?? [];
      view.dispatch(
        setDiagnostics(
          view.state,
          placed.map((error) => ({ ...span(view, error), severity: "error", message: error.description })),
        ),
      );
    }, typingPauseMs);
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [view, draft]);
  return errors;
}

/** From the error to the end of its line, or the whole line if that leaves nothing to mark. */
function span({ state }: EditorView, error: CompileError) {
  const at = offsetOf(state, error.line_number, error.column_number);
  const { from, to } = state.doc.lineAt(at);
  return { from: at < to ? at : from, to };
}
