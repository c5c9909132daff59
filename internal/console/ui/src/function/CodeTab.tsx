import type { EditorView } from "@codemirror/view";
import { useEffect, useState } from "preact/hooks";
import { useCan } from "../api/session";
import { goToLine } from "../editor/CodeEditor";
import { RunPanels } from "../runs/RunPanels";
import { CodePane } from "./CodePane";
import type { TabProps } from "./tabs";

export function CodeTab({ name, query, editing }: TabProps) {
  const can = useCan();
  const [view, setView] = useState<EditorView>();
  const line = Number(query.get("line"));

  useEffect(() => {
    if (view && Number.isInteger(line) && line > 0) goToLine(view, line, Number(query.get("column")) || 1);
  }, [view, line]);

  return (
    <div class="workbench full">
      <CodePane
        draft={editing.draft}
        onChange={can("edit", name) ? (appcode) => editing.edit({ appcode }) : undefined}
        view={view}
        onView={setView}
      />
      {view && can("edit", name) && (
        <aside class="stack" aria-label="Try and debug">
          <RunPanels name={name} query={query} draft={editing.draft} view={view} />
        </aside>
      )}
    </div>
  );
}
