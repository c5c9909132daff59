import "./function.css";
import { useEffect, useRef } from "preact/hooks";
import { readFunction, type Stored } from "../api/functions";
import { useCan } from "../api/session";
import { functionHref, type Route, useLeaveGuard } from "../app/router";
import { Badge, Empty, Loaded, Notice } from "../components/states";
import { compact } from "../lib/format";
import { usePoll } from "../lib/usePoll";
import { Lifecycle } from "../lifecycle/Lifecycle";
import { FindingNotice } from "../overview/Findings";
import { type LiveFunction, useLive } from "../overview/live";
import { Activity, StateBadge } from "../overview/Standing";
import { SaveBar } from "./SaveBar";
import { tabs } from "./tabs";
import { useEditing } from "./useEditing";

export function FunctionPage({ route }: { route: Route }) {
  const name = route.parts[1] ?? "";
  const live = useLive();
  const found = live?.functions.find(({ id }) => id === name);
  // A function that is deleted elsewhere stays on show, since the page may hold the only copy of some edits.
  const last = useRef(found);
  if (found || last.current?.id !== name) last.current = found;

  if (!live) return null;
  if (last.current) return <Loader key={name} fn={last.current} gone={!found} route={route} />;
  return (
    <Empty title="No such function">
      <p>
        There is no function <code>{name}</code> that you may see. <a href="#/">Go to the functions.</a>
      </p>
    </Empty>
  );
}

interface Props {
  fn: LiveFunction;
  gone: boolean;
  route: Route;
}

function Loader(props: Props) {
  const { id, state } = props.fn;
  const stored = usePoll((signal) => readFunction(id, signal), [id], props.gone ? undefined : 5000);
  // A deploy can change the definition's boundary.
  useEffect(() => {
    if (stored.data) stored.reload();
  }, [state]);
  if (!stored.data) return <Loaded poll={stored}>{() => null}</Loaded>;
  return <Opened {...props} stored={stored.data} reload={stored.reload} />;
}

function Opened({ fn, gone, route, stored, reload }: Props & { stored: Stored; reload: () => void }) {
  const can = useCan();
  const editing = useEditing(stored, reload);
  useLeaveGuard(editing.unsaved, ({ parts }) => parts[0] === "functions" && parts[1] === fn.id);

  const allowed = tabs.filter((tab) => fn.may_inspect || !tab.inspects);
  const current = allowed.find((tab) => tab.path === route.parts[2]) ?? allowed[0];
  const opened = useRef(new Set()).current.add(current);

  return (
    <div class="stack">
      <div class="row heading">
        <h1>{fn.id}</h1>
        <span role="status" aria-label="State">
          <StateBadge fn={fn} />
        </span>
        <Activity fn={fn} />
        <span class="muted grow source">on {fn.source}</span>
        {!gone && <Lifecycle fn={fn} unsaved={editing.unsaved} />}
      </div>
      {gone && <Notice tone="bad">This function has been deleted. Copy what you need of it before you leave.</Notice>}
      {fn.findings
        ?.filter(({ severity }) => severity !== "warning")
        .map((finding) => (
          <FindingNotice key={finding.cause} finding={finding} />
        ))}
      {fn.missing_secrets?.map((missing) => (
        <Notice key={missing} tone="warn">
          {missing}. Give it under Settings.
        </Notice>
      ))}
      <div class="tab-row">
        <nav class="tabs" aria-label="Function">
          {allowed.map((tab) => (
            <a key={tab.path} href={functionHref(fn.id, tab.path)} aria-current={tab === current ? "page" : undefined}>
              {tab.title}
              {!!tab.count?.(fn) && <Badge>{compact(tab.count(fn) ?? 0)}</Badge>}
            </a>
          ))}
        </nav>
        {can("edit", fn.id) && (current?.edits || editing.unsaved) && <SaveBar name={fn.id} editing={editing} />}
      </div>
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
