import { get, isRefusal, request } from "../api/client";
import { href } from "../app/router";
import { fromBase64, hex } from "./BinaryView";
import { compactJson, indentJson } from "./json";

export interface Place {
  keyspace: string;
  key: string;
  /** The key's bytes, if they are not UTF-8. */
  key_base64?: string;
}

export interface ListedKey {
  key: string;
  key_base64?: string;
  size: number;
  json: boolean;
  preview: string;
}

/** One version of a document. Without a tag there is no document, and without text it is not JSON. */
export interface Version {
  etag?: string;
  text?: string;
  bytes?: Uint8Array;
}

export const documentHref = ({ keyspace, key, key_base64 }: Place) => href(["documents"], { keyspace, key, key_base64 });

export const listKeys = (keyspace: string, after: string | undefined, signal: AbortSignal) =>
  get<{ keys: ListedKey[]; next?: string }>("/keys", { query: { keyspace, after }, signal });

function pathOf({ keyspace, key, key_base64 }: Place): string {
  const bytes = key_base64 ? fromBase64(key_base64) : new TextEncoder().encode(key);
  return `/document?keyspace=${encodeURIComponent(keyspace)}&key=${[...bytes].map((byte) => `%${hex(byte)}`).join("")}`;
}

function textOf(bytes: Uint8Array): string | undefined {
  try {
    return indentJson(new TextDecoder("utf-8", { fatal: true }).decode(bytes));
  } catch {
    return undefined;
  }
}

/** Returns known itself if that is still the document's version. */
export async function readDocument(place: Place, known: Version | undefined, signal: AbortSignal): Promise<Version> {
  try {
    const response = await request("GET", pathOf(place), { signal });
    const etag = response.headers.get("ETag") ?? "";
    const bytes = new Uint8Array(await response.arrayBuffer());
    if (known?.etag === etag) return known;
    return { etag, bytes, text: response.headers.get("Content-Type") === "application/json" ? textOf(bytes) : undefined };
  } catch (error) {
    if (isRefusal(error, "ERR_DOCUMENT_NOT_FOUND")) return {};
    throw error;
  }
}

const only = (etag?: string): Record<string, string> => (etag ? { "If-Match": etag } : { "If-None-Match": "*" });

/** Replaces exactly the version that has the tag, or without one creates the document. */
export async function writeDocument(place: Place, text: string, etag?: string): Promise<Version> {
  try {
    JSON.parse(text);
  } catch (cause) {
    throw new Error(`This is not JSON. ${(cause as Error).message}`);
  }
  const response = await request("PUT", pathOf(place), { body: compactJson(text), headers: only(etag) });
  return { etag: response.headers.get("ETag") ?? "", text: indentJson(text) };
}

export const deleteDocument = (place: Place, etag: string) => request("DELETE", pathOf(place), { headers: only(etag) });
