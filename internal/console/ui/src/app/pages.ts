import type { ComponentType } from "preact";
import type { Ability } from "../api/session";
import { DocumentsPage } from "../documents/DocumentsPage";
import { NewFunctionPage } from "../form/NewFunctionPage";
import { FunctionPage } from "../function/FunctionPage";
import { OverviewPage } from "../overview/OverviewPage";
import { ServerPage } from "../server/ServerPage";
import type { Route } from "./router";

export interface Page {
  /** The first part of the route. */
  path: string;
  title: string;
  View: ComponentType<{ route: Route }>;
  needs: Ability;
  /** The page that the top bar marks while this one shows. Without it, this one is in the bar. */
  under?: string;
}

export const pages: Page[] = [
  { path: "", title: "Functions", View: OverviewPage, needs: "view" },
  { path: "functions", title: "Function", View: FunctionPage, needs: "view", under: "" },
  { path: "documents", title: "Documents", View: DocumentsPage, needs: "readData" },
  { path: "new", title: "Add function", View: NewFunctionPage, needs: "edit", under: "" },
  { path: "server", title: "Server", View: ServerPage, needs: "view" },
];
