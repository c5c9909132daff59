import "./function.css";
import { useRef } from "preact/hooks";
import { readFunction, type Stored } from "../api/functions";
import { useCan } from "../api/session";
import { functionHref, type Route, useLeaveGuard } from "../app/router";
import { Badge, Empty, Loaded } from "../components/states";
import { compact } from "../lib/format";
import { usePoll } from "../lib/usePoll";
import { type LiveFunction, useLive } from "../overview/live";
import { tabs } from "./tabs";
import { useEditing } from "./useEditing";

export function FunctionPage({ route }: { route: Route }) {
  const name = route.parts[1] ?? "";
  const live = useLive();
  const fn = live?.functions.find(({ id }) => id === name);
  if (!live) return null;
  if (!fn) {
    return (
      <Empty title="No such function">
        <p>
          There is no function <code>{name}</code>. <a href="#/">Go to the functions.</a>
        </p>
      </Empty>
    );
  }
  return <Loader key={name} fn={fn} route={route} />;
}

function Loader({ fn, route }: { fn: LiveFunction; route: Route }) {
  const stored = usePoll((signal) => readFunction(fn.id, signal), [fn.id], 5000);
  return <Loaded poll={stored}>{(data) => <Opened fn={fn} route={route} stored={data} />}</Loaded>;
}

function Opened({ fn, route, stored }: { fn: LiveFunction; route: Route; stored: Stored }) {
  const can = useCan();
  const editing = useEditing(stored);
  useLeaveGuard(editing.unsaved, ({ parts }) => parts[0] === "functions" && parts[1] === fn.id);

  const allowed = tabs.filter((tab) => can(tab.needs, fn.id));
  const current = allowed.find((tab) => tab.path === route.parts[2]) ?? allowed[0];
  const opened = useRef(new Set()).current.add(current);

  return (
    <div class="stack">
      <h1>{fn.name}</h1>
      <nav class="tabs" aria-label="Function">
        {allowed.map((tab) => (
          <a key={tab.path} href={functionHref(fn.id, tab.path)} aria-current={tab === current ? "page" : undefined}>
            {tab.title}
            {!!tab.count?.(fn) && <Badge>{compact(tab.count(fn) ?? 0)}</Badge>}
          </a>
        ))}
      </nav>
      {allowed
        .filter((tab) => tab === current || (tab.stays && opened.has(tab)))
        .map((tab) => (
          <div key={tab.path} class="stack" hidden={tab !== current}>
            <tab.View name={fn.id} fn={fn} query={tab === current ? route.query : new URLSearchParams()} editing={editing} />
          </div>
        ))}
    </div>
  );
}
