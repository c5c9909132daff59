import "./log.css";
import { useMemo, useState } from "preact/hooks";
import { Button } from "../components/Button";
import { Dialog } from "../components/Dialog";
import { TextField } from "../components/fields";
import { Empty, ErrorState } from "../components/states";
import type { TabProps } from "../function/tabs";
import { count, plural } from "../lib/format";
import { LogWindow } from "./LogWindow";
import { firstBytes, linesKept, mostBytes, useLog } from "./useLog";

const none: string[] = [];

/** Matches the text itself in any case, and captures it for split. */
const patternOf = (text: string) => (text ? new RegExp(`(${text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "i") : undefined);

export function LogTab({ name, fn, query }: TabProps) {
  const [size, setSize] = useState(firstBytes);
  const { lines: live, error } = useLog(name, size);
  const [search, setSearch] = useState(query.get("search") ?? "");
  // While the view is held, the lines in it stay, however many more come.
  const [held, setHeld] = useState<string[]>();
  const [opened, setOpened] = useState<string>();
  const lines = held ?? live ?? none;
  const pattern = useMemo(() => patternOf(search), [search]);
  const shown = useMemo(() => (pattern ? lines.filter((text) => pattern.test(text)) : lines), [lines, pattern]);

  const kept = `the last ${plural(lines.length, "line")}`;
  return (
    <div class="stack full">
      <div class="row log-bar">
        <TextField label="Search the log" hideLabel type="search" placeholder="Search" value={search} onChange={setSearch} />
        <span class="grow muted" title={`This page keeps up to ${count(linesKept)} lines.`}>
          {lines.length > 0 && (pattern ? `Found in ${count(shown.length)} of ${kept}` : `Showing ${kept}`)}
          {held && ". New lines are held back."}
        </span>
        {size === firstBytes && lines.length > 0 && lines.length < linesKept && !held && (
          <Button onClick={() => setSize(mostBytes)}>Read further back</Button>
        )}
        <Button disabled={!live} onClick={() => setHeld(held ? undefined : live)}>
          {held ? "Follow" : "Hold"}
        </Button>
      </div>
      {error && <ErrorState error={error} />}
      {shown.length > 0 ? (
        <LogWindow lines={shown} pattern={pattern} following={!held} onLeaveEnd={() => setHeld(lines)} onOpen={setOpened} />
      ) : !live ? (
        !error && <p class="loading">Loading…</p>
      ) : lines.length > 0 ? (
        <Empty title="No line matches">
          <p>The search covers the lines on this page, and new ones as they come.</p>
        </Empty>
      ) : (
        <Empty title="Nothing is logged yet">
          <p>
            What the code passes to <code>log()</code> shows here, and so do its failures.
            {fn.state === "undeployed" && " Deploy the function to run it."}
          </p>
        </Empty>
      )}
      {opened !== undefined && (
        <Dialog title="Log line" wide onClose={() => setOpened(undefined)}>
          <pre class="log-line">{opened}</pre>
        </Dialog>
      )}
    </div>
  );
}
