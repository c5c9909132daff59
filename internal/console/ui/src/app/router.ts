import { useLayoutEffect } from "preact/hooks";
import { type Query, withQuery } from "../api/client";
import { confirm } from "../components/confirm";
import { Store, useStore } from "../lib/store";

export interface Route {
  /** The decoded parts of the path after #/. */
  parts: string[];
  query: URLSearchParams;
}

function parse(hash: string): Route {
  const [, path = "", query] = hash.match(/^#?\/?([^?]*)\??(.*)$/s) ?? [];
  // URLSearchParams decodes a malformed escape without throwing.
  const parts = path.split("/").map((part) => new URLSearchParams(`p=${part}`).get("p") ?? "");
  return { parts, query: new URLSearchParams(query) };
}

export const href = (parts: string[], query?: Query) => withQuery(`#/${parts.map(encodeURIComponent).join("/")}`, query);

export const functionHref = (name: string, tab = "status", query?: Query) => href(["functions", name, tab], query);

const shown = new Store(location.hash);

export const useRoute = () => parse(useStore(shown));

/** Goes to an href. With replace, the Back button skips the present page. */
export function navigate(to: string, { replace = false } = {}) {
  if (replace) location.replace(to);
  else location.assign(to);
}

const guards = new Set<(to: Route) => boolean>();

/** While unsaved, leaving asks first, unless the edits survive at the new route. */
export function useLeaveGuard(unsaved: boolean, survivesAt: (to: Route) => boolean = () => false) {
  useLayoutEffect(() => {
    if (unsaved) guards.add(survivesAt);
    return () => guards.delete(survivesAt);
  });
}

/** Resolves to whether the user, if there are unsaved edits, lets them go. */
export async function mayLeave(to: Route = parse("")): Promise<boolean> {
  if ([...guards].every((survivesAt) => survivesAt(to))) return true;
  return confirm({ title: "Leave without saving?", body: "Your edits will be lost.", action: "Discard edits", danger: true });
}

/** Goes to an href without asking, once the edits are saved or pointless. */
export function leaveFor(to: string) {
  navigate(to);
  shown.set(location.hash);
}

addEventListener("hashchange", async () => {
  const wanted = location.hash;
  if (wanted === shown.value) return;
  if (await mayLeave(parse(wanted))) shown.set(wanted);
  else history.pushState(null, "", shown.value || "#/");
});

addEventListener("beforeunload", (event) => {
  if (guards.size > 0) event.preventDefault();
});
