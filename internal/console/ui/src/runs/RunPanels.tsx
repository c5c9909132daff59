import type { EditorView } from "@codemirror/view";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Definition } from "../api/definition";
import { sourceOf } from "../api/keyspaces";
import { href } from "../app/router";
import { Button } from "../components/Button";
import { ErrorState } from "../components/states";
import { toastError } from "../components/toast";
import { useExtension } from "../editor/CodeEditor";
import { useStore } from "../lib/store";
import { usePoll } from "../lib/usePoll";
import { readDebugger } from "./api";
import { DebugPanel } from "./DebugPanel";
import { type Choice, EventPicker, eventOf, firstChoice, linkedChoice } from "./EventPicker";
import { useKeys } from "./keys";
import { breakpointGutter, breakpointsOf, placeBreakpoints } from "./marks";
import { Outcome } from "./Outcome";
import { Runner } from "./runner";
import "./runs.css";

export interface RunPanelsProps {
  name: string;
  query: URLSearchParams;
  /** The definition with the editor's code, saved or not. */
  draft: Definition;
  view: EditorView;
}

export function RunPanels({ name, query, draft, view }: RunPanelsProps) {
  const runner = useMemo(() => new Runner(name, (lines) => placeBreakpoints(view, lines)), [name, view]);
  const run = useStore(runner);
  useEffect(() => () => runner.stop(), [runner]);

  const [choice, setChoice] = useState(firstChoice);
  const change = (part: Partial<Choice>) => setChoice((last) => ({ ...last, ...part }));
  useEffect(() => change(linkedChoice(query)), [query.toString()]);

  const enabled = usePoll((signal) => readDebugger(name, signal), [name]).data?.enabled;
  const gutter = useMemo(() => {
    const toggled = async (lines: number[]) => {
      const moved = await runner.setBreakpoints(lines);
      // A later toggle has its own answer to come.
      if (moved && `${breakpointsOf(view)}` === `${lines}`) placeBreakpoints(view, moved);
    };
    return enabled ? breakpointGutter((lines) => toggled(lines).catch(toastError)) : [];
  }, [runner, enabled]);
  useExtension(view, gutter);

  const source = sourceOf(draft.depcfg);
  const event = run.active ? undefined : eventOf(choice, source);
  const tryIt = event && !event.next ? () => void runner.try({ function: draft, ...event }) : undefined;
  const debug =
    event && enabled
      ? () => {
          const breakpoints = breakpointsOf(view);
          void runner.debug({ function: draft, ...event, breakpoints, stop_at_start: breakpoints.length === 0 });
        }
      : undefined;
  useKeys(view, { "Ctrl+Enter": tryIt, F8: debug });

  // The button that began or ended a session has gone, and must not take the focus with it.
  const top = useRef<HTMLHeadingElement>(null);
  const debugging = run.active === "debug";
  useEffect(() => {
    if (run.number > 0 && document.activeElement === document.body) top.current?.focus();
  }, [debugging]);

  return (
    <>
      <h2 ref={top} class="unseen" tabIndex={-1}>
        Try and debug
      </h2>
      {debugging ? (
        <DebugPanel key={run.number} runner={runner} run={run} view={view} />
      ) : (
        <section class="card stack" aria-label="Choose an event">
          <EventPicker name={name} source={source} choice={choice} onChange={change} />
          <div class="row">
            <Button kind="primary" title="Ctrl+Enter" disabled={!tryIt && !run.active} busy={!!run.active} onClick={tryIt}>
              Try it
            </Button>
            <Button title="F8" disabled={!debug} onClick={debug}>
              Debug
            </Button>
            {run.active && <Button onClick={() => runner.stop()}>Stop</Button>}
          </div>
          <small>
            Runs the code as it is in the editor. Reads are real; writes, timers and calls are only shown.{" "}
            {enabled && "Click a line's number, or press F9, for a breakpoint."}
            {enabled === false && (
              <>
                The debugger is off: <a href={href(["server"])}>enable_debugger</a> turns it on.
              </>
            )}
          </small>
        </section>
      )}
      {run.error && <ErrorState error={run.error} />}
      {(run.result || run.effects.length > 0) && <Outcome key={`outcome ${run.number}`} run={run} view={view} />}
    </>
  );
}
