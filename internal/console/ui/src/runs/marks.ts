import { EditorState, type Extension, RangeSet, StateEffect, StateField } from "@codemirror/state";
import { Decoration, EditorView, GutterMarker, gutter, keymap, lineNumbers } from "@codemirror/view";
import { offsetOf } from "../editor/CodeEditor";

class Dot extends GutterMarker {
  override elementClass = "breakpoint";
}

const dot = new Dot();
const placed = StateEffect.define<number[]>();

const dots = StateField.define<RangeSet<GutterMarker>>({
  create: () => RangeSet.empty,
  update(before, { changes, effects, state }) {
    const lines = effects.find((effect) => effect.is(placed))?.value as number[] | undefined;
    if (!lines && changes.empty) return before;
    // An edit can move a mark from the start of its line, or two onto one line.
    const starts = new Set((lines ?? linesOf(before.map(changes), state)).map((line) => offsetOf(state, line)));
    return RangeSet.of(
      [...starts].map((start) => dot.range(start)),
      true,
    );
  },
});

function linesOf(marks: RangeSet<GutterMarker>, state: EditorState): number[] {
  const lines = [];
  for (const mark = marks.iter(); mark.value; mark.next()) lines.push(state.doc.lineAt(mark.from).number);
  return lines;
}

export const breakpointsOf = ({ state }: EditorView) => linesOf(state.field(dots, false) ?? RangeSet.empty, state);

export const placeBreakpoints = (view: EditorView, lines: number[]) => view.dispatch({ effects: placed.of(lines) });

/** A click left of a line, or F9, toggles its breakpoint. */
export function breakpointGutter(onToggle: (lines: number[]) => void): Extension {
  function toggle(view: EditorView, offset: number) {
    const line = view.state.doc.lineAt(offset).number;
    const lines = breakpointsOf(view);
    placeBreakpoints(view, lines.includes(line) ? lines.filter((other) => other !== line) : [...lines, line]);
    onToggle(breakpointsOf(view));
    return true;
  }
  const domEventHandlers = { mousedown: (view: EditorView, { from }: { from: number }) => toggle(view, from) };
  return [
    dots,
    gutter({ class: "breakpoints", markers: (view) => view.state.field(dots), renderEmptyElements: true, domEventHandlers }),
    lineNumbers({ domEventHandlers }),
    keymap.of([{ key: "F9", run: (view) => toggle(view, view.state.selection.main.head) }]),
  ];
}

/** The debugger's lines are those of the code that it began with. */
export const frozen = EditorState.readOnly.of(true);

export function currentLine(line: number, tone: string): Extension {
  const mark = Decoration.line({ class: `current-line ${tone}` });
  return EditorView.decorations.compute(["doc"], (state) => Decoration.set(mark.range(offsetOf(state, line))));
}

export const reveal = (view: EditorView, line: number) =>
  view.dispatch({ effects: EditorView.scrollIntoView(offsetOf(view.state, line), { yMargin: 80 }) });
