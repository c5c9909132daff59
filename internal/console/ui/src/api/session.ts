import { Store, useStore } from "../lib/store";
import { get, post, request, signedOut } from "./client";
import { parseName } from "./definition";
import { parseKeyspace } from "./keyspaces";

export interface Session {
  user: string | null;
  /** Such as data_reader[bucket:scope]. */
  roles?: string[];
}

/** Stays as it was when a sign-in runs out, so that pages keep their state behind the form. */
export const session = new Store<Session>({ user: null });

function adopt(answer: Session) {
  if (answer.user !== null) session.set(answer);
  signedOut.set(answer.user === null);
}

export const readSession = async () => adopt(await get("/session"));

export const signIn = async (json: { user: string; password: string } | { token: string }) =>
  adopt(await post("/session", { json }));

export async function signOut() {
  await request("DELETE", "/session");
  session.set({ user: null });
  location.reload();
}

export const useSession = () => useStore(session);

/** What a control needs. The server has the last word. */
export type Ability = "view" | "operate" | "edit" | "readData" | "writeData" | "administer";

const manager = "eventing_manage_functions";

const roleFor: Partial<Record<Ability, string>> = {
  operate: manager,
  edit: manager,
  readData: "data_reader",
  writeData: "data_writer",
};

function grants(role: string, ability: Ability, on?: string): boolean {
  const [kind, ...names] = role.replace("]", "").split(/[[:]/);
  if (kind === "admin" || kind === "eventing_admin") return true;
  if (kind !== roleFor[ability]) return false;
  if (on === undefined) return true;
  const { bucket, scope, collection } = kind === manager ? { ...parseName(on), collection: "" } : parseKeyspace(on);
  // Global functions are for administrators.
  return bucket !== "*" && names.every((name, i) => name === "*" || name === [bucket, scope, collection][i]);
}

/** Whether the user may do something on a function, by its printed name, or on a keyspace; without either, on any. */
export function useCan(): (ability: Ability, on?: string) => boolean {
  const { roles = [] } = useSession();
  return (ability, on) => ability === "view" || roles.some((role) => grants(role, ability, on));
}
