import type { EditorView } from "@codemirror/view";
import { useEffect, useMemo, useState } from "preact/hooks";
import { Button } from "../components/Button";
import { Badge, Notice } from "../components/states";
import { useExtension } from "../editor/CodeEditor";
import { plural } from "../lib/format";
import type { Pause, Resume } from "./api";
import { Evaluate } from "./Evaluate";
import { useKeys } from "./keys";
import { currentLine, frozen, reveal } from "./marks";
import type { Run, Runner } from "./runner";
import { type Inspector, VariableRow } from "./Variables";

const steps: { command: Resume; text: string; key: string }[] = [
  { command: "step_over", text: "Step over", key: "F10" },
  { command: "step_into", text: "Step into", key: "F11" },
  { command: "step_out", text: "Step out", key: "Shift+F11" },
];

const reasons = { step: "", breakpoint: " at a breakpoint", debugger: " at a debugger statement", exception: " on an exception" };

interface Props {
  runner: Runner;
  run: Run;
  view: EditorView;
}

function stateOf({ paused, pause, waiting, session }: Run): string {
  if (paused && pause) return `Paused${reasons[pause.reason]}${pause.stack[0] ? `, line ${pause.stack[0].line}` : ""}`;
  if (waiting) return "Waiting for a change";
  return session ? "Running" : "Starting";
}

export function DebugPanel({ runner, run, view }: Props) {
  const { paused, pause, event } = run;
  const goOn = () => (paused ? runner.resume("continue") : runner.interrupt());
  useExtension(view, frozen);
  useKeys(view, {
    F8: goOn,
    "Shift+F8": () => runner.stop(),
    ...Object.fromEntries(steps.map(({ key, command }) => [key, () => runner.resume(command)])),
  });
  return (
    <section class="card stack debugger" aria-label="Debugger">
      <div class="row">
        <span role="status" aria-label="Debugger state">
          <Badge tone={!paused ? "info" : pause?.exception ? "bad" : "warn"}>{stateOf(run)}</Badge>
        </span>
        <span class="grow mono muted lines">{event && `${event.kind} ${event.key}`}</span>
      </div>
      <div class="row steps">
        <Button small kind="primary" title="F8" onClick={goOn} label={paused ? "Continue" : "Pause the run"}>
          {paused ? "Continue" : "Pause"}
        </Button>
        {steps.map(({ command, text, key }) => (
          <Button
            key={command}
            small
            title={key}
            disabled={!pause}
            busy={pause && !paused}
            onClick={() => runner.resume(command)}
          >
            {text}
          </Button>
        ))}
        <Button small title="Shift+F8" label="Stop debugging" onClick={() => runner.stop()}>
          Stop
        </Button>
      </div>
      {pause ? (
        <Paused runner={runner} pause={pause} current={paused === true} view={view} />
      ) : (
        run.waiting && (
          <p class="muted">Change a document of the source. The function handles it as usual, and a copy stops here.</p>
        )
      )}
    </section>
  );
}

function Paused({ runner, pause, current, view }: { runner: Runner; pause: Pause; current: boolean; view: EditorView }) {
  const [chosen, choose] = useState({ pause, index: 0 });
  const [evaluations, setEvaluations] = useState(0);
  const [toggled] = useState(() => new Map<string, boolean>());
  const index = chosen.pause === pause ? chosen.index : 0;
  const frame = pause.stack[index];

  const list = useMemo<Inspector["list"]>(
    () => (ref, offset) => runner.inspect(pause, { command: "variables", ref, offset }),
    [pause],
  );
  // An expression may have changed any variable.
  const inspector = useMemo(() => ({ list, toggled }), [list, evaluations]);
  const evaluate = (expression: string) =>
    runner.inspect(pause, { command: "evaluate", frame: index, expression }).finally(() => setEvaluations((n) => n + 1));

  const tone = index > 0 ? "info" : pause.exception ? "bad" : "warn";
  useExtension(
    view,
    useMemo(() => (frame && current ? currentLine(frame.line, tone) : []), [frame, current]),
  );
  useEffect(() => frame && reveal(view, frame.line), [frame]);

  const scopes = frame?.scopes ?? [];
  return (
    <div class={`stack paused ${current ? "" : "stale"}`}>
      {pause.exception && <Notice tone="bad">{pause.exception}</Notice>}
      <section aria-label="Call stack">
        <h3>Call stack</h3>
        <ol class="frames">
          {pause.stack.map((call, i) => (
            <li key={i}>
              <button type="button" aria-current={i === index} onClick={() => choose({ pause, index: i })}>
                <span>{call.function}</span> <span class="muted">line {call.line}</span>
              </button>
            </li>
          ))}
          {pause.deeper && <li class="muted">and {plural(pause.deeper, "more call")}</li>}
        </ol>
      </section>
      <section aria-label="Variables">
        <h3>Variables</h3>
        <ul class="tree">
          {scopes.map((scope, i) => {
            // Counted from the outside, a scope keeps its path as blocks come and go within it.
            const path = `${scope.name} ${scopes.length - i}`;
            return (
              <VariableRow key={path} variable={scope} path={path} inspector={inspector} startsOpen={scope.name !== "Script"} />
            );
          })}
        </ul>
      </section>
      {frame && <Evaluate evaluate={evaluate} inspector={inspector} />}
    </div>
  );
}
