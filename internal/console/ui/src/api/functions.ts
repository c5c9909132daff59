import { request, withQuery } from "./client";
import { type Definition, parseName } from "./definition";

/** The path of one of a function's routes, such as functionPath(name, "/log"). */
export function functionPath(printed: string, action = "", root = "functions"): string {
  const { name, bucket, scope } = parseName(printed);
  return withQuery(`/${root}/${encodeURIComponent(name)}${action}`, bucket === "*" ? {} : { bucket, scope });
}

export interface Stored {
  definition: Definition;
  etag: string;
}

export async function readFunction(name: string, signal?: AbortSignal): Promise<Stored> {
  const response = await request("GET", functionPath(name), { signal });
  const definition: Definition = await response.json();
  // The two flags are the function's state, and no part of what is edited.
  const { deployment_status, processing_status, ...settings } = definition.settings;
  return { definition: { ...definition, settings }, etag: response.headers.get("ETag") ?? "" };
}
