import type { ComponentType } from "preact";
import type { Ability } from "../api/session";
import { Pending as DeadLettersTab, Pending as LogTab, Pending as TimersTab } from "../app/Pending";
import type { LiveFunction } from "../overview/live";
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
