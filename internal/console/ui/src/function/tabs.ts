import type { ComponentType } from "preact";
import { DeadLettersTab } from "../deadletters/DeadLettersTab";
import { SettingsTab } from "../form/SettingsTab";
import { LogTab } from "../log/LogTab";
import type { LiveFunction } from "../overview/live";
import { ReplayTab } from "../replay/ReplayTab";
import { TimersTab } from "../timers/TimersTab";
import { VersionsTab } from "../versions/VersionsTab";
import { CodeTab } from "./CodeTab";
import { StatusTab } from "./StatusTab";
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
  /** It can show documents, which not every role may see. */
  inspects?: boolean;
  count?: (fn: LiveFunction) => number | undefined;
  /** Once opened it is only hidden by other tabs, so that it keeps its state. */
  stays?: boolean;
  /** It edits the definition, so Save shows beside it. */
  edits?: boolean;
}

export const tabs: Tab[] = [
  { path: "status", title: "Status", View: StatusTab },
  { path: "code", title: "Code", View: CodeTab, stays: true, edits: true },
  { path: "settings", title: "Settings", View: SettingsTab, edits: true },
  { path: "log", title: "Log", View: LogTab, inspects: true },
  { path: "dead-letters", title: "Dead letters", View: DeadLettersTab, inspects: true, count: (fn) => fn.dead_letters },
  { path: "timers", title: "Timers", View: TimersTab, inspects: true, count: (fn) => fn.pending_timers },
  { path: "replay", title: "Replay", View: ReplayTab, inspects: true },
  { path: "versions", title: "Versions", View: VersionsTab },
];
