import type { EditorView } from "@codemirror/view";
import { Button } from "../components/Button";
import { Badge, Notice, type Tone } from "../components/states";
import { goToLine } from "../editor/CodeEditor";
import { plural, sentence } from "../lib/format";
import type { Result } from "./api";
import { Effects } from "./Effects";
import type { Run } from "./runner";

const outcomes: Record<Result["outcome"], [text: string, tone: Tone, meaning?: string]> = {
  succeeded: ["Succeeded", "good", "The handler returned without a write, a call or a log line."],
  failed: ["Failed", "bad"],
  skipped: ["Skipped", "neutral", "No handler is given this document: it is a timer's, a transaction's or Sync Gateway's."],
  unhandled: ["No handler", "neutral", "The code has no handler for this kind of event."],
  aborted: ["Ended early", "warn"],
};

export function Outcome({ run: { event, result, effects }, view }: { run: Run; view: EditorView }) {
  const [text, tone, meaning] = result ? outcomes[result.outcome] : [];
  const line = result?.line;
  return (
    <section class="card stack" aria-label="Result">
      <div class="row">
        {result ? (
          <span role="status" aria-label="Outcome">
            <Badge tone={tone}>{text}</Badge>
          </span>
        ) : (
          <h3>So far</h3>
        )}
        <span class="grow mono muted lines">{result && event && `${event.kind} ${event.key}`}</span>
        {effects.length > 0 && <small>Nothing was carried out</small>}
      </div>
      {result?.error && (
        <Notice tone={tone}>
          <div class="row">
            <span class="grow lines">{result.stack ?? sentence(result.error)}</span>
            {line && (
              <Button small onClick={() => goToLine(view, line, result.column)}>
                Line {line}
              </Button>
            )}
          </div>
        </Notice>
      )}
      {effects.length > 0 ? <Effects effects={effects} /> : meaning && <p class="muted">{meaning}</p>}
      {result?.unlisted && <p class="muted">And {plural(result.unlisted, "more effect")}.</p>}
    </section>
  );
}
