import { get, post } from "./client";
import type { BucketBinding, Depcfg } from "./definition";

export interface Keyspace {
  bucket: string;
  scope: string;
  collection: string;
}

export interface ListedKeyspace extends Keyspace {
  /** Whether the bucket is a PostgreSQL connection. */
  table?: boolean;
}

export const onPostgres = (bucket: string, listed: ListedKeyspace[]) => listed.some((k) => k.bucket === bucket && k.table);

export const keyspaceText = (k: Keyspace) => (k.bucket ? `${k.bucket}.${k.scope}.${k.collection}` : "");

const withDefaults = (bucket: string, scope?: string, collection?: string): Keyspace => ({
  bucket,
  scope: scope || "_default",
  collection: collection || "_default",
});

/** Reads BUCKET or BUCKET.SCOPE.COLLECTION. Only a bucket's name may have dots. */
export function parseKeyspace(text: string): Keyspace {
  const parts = text.split(".");
  return parts.length < 3 ? withDefaults(text) : withDefaults(parts.slice(0, -2).join("."), parts.at(-2), parts.at(-1));
}

export const sourceOf = (c: Depcfg) => keyspaceText(withDefaults(c.source_bucket, c.source_scope, c.source_collection));

export const metadataOf = (c: Depcfg) => keyspaceText(withDefaults(c.metadata_bucket, c.metadata_scope, c.metadata_collection));

export const targetOf = (b: BucketBinding) => keyspaceText(withDefaults(b.bucket_name, b.scope_name, b.collection_name));

export const listKeyspaces = (signal?: AbortSignal) => get<ListedKeyspace[]>("/keyspaces", { signal });

export const createKeyspace = (keyspace: string) => post("/keyspaces", { query: { keyspace } });

export function asSource(text: string): Partial<Depcfg> {
  const { bucket, scope, collection } = parseKeyspace(text);
  return { source_bucket: bucket, source_scope: scope, source_collection: collection };
}

export function asMetadata(text: string): Partial<Depcfg> {
  const { bucket, scope, collection } = parseKeyspace(text);
  return { metadata_bucket: bucket, metadata_scope: scope, metadata_collection: collection };
}

export function asTarget(text: string): Partial<BucketBinding> {
  const { bucket, scope, collection } = parseKeyspace(text);
  return { bucket_name: bucket, scope_name: scope, collection_name: collection };
}
