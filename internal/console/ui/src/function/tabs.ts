import type { ComponentType } from "preact";
import type { Ability } from "../api/session";
import { DeadLettersTab } from "../deadletters/DeadLettersTab";
import { LogTab } from "../log/LogTab";
import type { LiveFunction } from "../overview/live";
import { TimersTab } from "../timers/TimersTab";
import { CodeTab } from "./CodeTab";
import type { Editing } from "./useEditing";

export interface TabProps {
  /** The printed name, for functionPath and functionHref. */
  name: string;
  /** New every second. */
  fn: LiveFunction;
  query: URLSearchParams;
  editing: Editing;
}

export interface Tab {
  path: string;
  title: string;
  View: ComponentType<TabProps>;
  needs: Ability;
  count?: (fn: LiveFunction) => number | undefined;
  /** Once opened it is only hidden by other tabs, so that it keeps its state. */
  stays?: boolean;
}

export const tabs: Tab[] = [
  { path: "code", title: "Code", View: CodeTab, needs: "view", stays: true },
  { path: "log", title: "Log", View: LogTab, needs: "inspect" },
  { path: "dead-letters", title: "Dead letters", View: DeadLettersTab, needs: "inspect", count: (fn) => fn.dead_letters },
  { path: "timers", title: "Timers", View: TimersTab, needs: "inspect", count: (fn) => fn.pending_timers },
];
