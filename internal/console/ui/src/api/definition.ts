export interface FunctionScope {
  bucket: string;
  scope: string;
}

export interface BucketBinding {
  alias: string;
  bucket_name: string;
  scope_name?: string;
  collection_name?: string;
  access?: "r" | "rw";
}

export interface UrlBinding {
  /** The alias. */
  value: string;
  hostname: string;
  auth_type?: string;
  username?: string;
  password?: string;
  bearer_key?: string;
  allow_cookies?: boolean;
  validate_ssl_certificate?: boolean;
}

export interface ConstantBinding {
  /** The alias. */
  value: string;
  literal: string;
}

export interface Depcfg {
  source_bucket: string;
  source_scope?: string;
  source_collection?: string;
  metadata_bucket: string;
  metadata_scope?: string;
  metadata_collection?: string;
  buckets?: BucketBinding[] | null;
  curl?: UrlBinding[] | null;
  constants?: ConstantBinding[] | null;
}

/** A function as the API has it. Change one by spreading, so that fields not named here survive. */
export interface Definition {
  appname: string;
  appcode: string;
  function_scope?: FunctionScope;
  depcfg: Depcfg;
  settings: Record<string, unknown>;
}

/** NAME, or BUCKET/SCOPE/NAME in a function scope. The console knows a function by this. */
export function printedName(name: string, scope?: FunctionScope): string {
  return scope?.bucket && scope.bucket !== "*" ? `${scope.bucket}/${scope.scope}/${name}` : name;
}

export const nameOf = (definition: Definition) => printedName(definition.appname, definition.function_scope);

export function parseName(printed: string): FunctionScope & { name: string } {
  const [bucket = "", scope = "", name] = printed.split("/");
  return name === undefined ? { bucket: "*", scope: "*", name: printed } : { bucket, scope, name };
}
