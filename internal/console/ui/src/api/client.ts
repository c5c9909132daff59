import { Store } from "../lib/store";

/** A refusal by the API. docs/rest.md lists the names. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    override readonly name: string,
    readonly description: unknown,
  ) {
    super(describe(description));
  }
}

/** Where the code does not compile: the description of ERR_HANDLER_COMPILATION. */
export interface CompileError {
  description: string;
  line_number: number;
  column_number: number;
}

export function describe(description: unknown): string {
  if (typeof description === "string") return description;
  if (Array.isArray(description)) return description.map((item) => describe(item.info)).join("\n");
  const mistake = description as CompileError | undefined;
  if (!mistake?.description) return JSON.stringify(description);
  return mistake.line_number ? `Line ${mistake.line_number}: ${mistake.description}` : mistake.description;
}

export const isRefusal = (error: unknown, name: string): error is ApiError => error instanceof ApiError && error.name === name;

/** True from an answer of 401 until the next sign-in. */
export const signedOut = new Store(false);

export type Query = Record<string, string | number | boolean | undefined>;

export interface Options {
  query?: Query;
  /** Sent as JSON. */
  json?: unknown;
  /** Sent as it is. */
  body?: BodyInit;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

/** Adds parameters to a path that may have some. */
export function withQuery(path: string, query: Query = {}): string {
  const pairs = Object.entries(query).flatMap(([key, value]) => (value === undefined ? [] : [[key, String(value)]]));
  return pairs.length === 0 ? path : `${path}${path.includes("?") ? "&" : "?"}${new URLSearchParams(pairs)}`;
}

/** Sends a request to a path under /api/v1, and throws unless it succeeds. */
export async function request(method: string, path: string, options: Options = {}): Promise<Response> {
  const { query, json, body, headers, signal } = options;
  const response = await fetch(`api/v1${withQuery(path, query)}`, {
    method,
    signal,
    headers: { "X-Millrace-Console": "1", ...headers },
    body: json === undefined ? body : JSON.stringify(json),
  }).catch((cause) => {
    throw signal?.aborted ? cause : new Error("The server does not answer.", { cause });
  });
  if (response.ok) return response;
  if (response.status === 401) signedOut.set(true);
  const refusal = await response.json().catch(() => ({}));
  throw new ApiError(response.status, refusal.name ?? "", refusal.description ?? `The server answered ${response.status}.`);
}

export const get = async <T>(path: string, options?: Options): Promise<T> => (await request("GET", path, options)).json();

export const post = async <T>(path: string, options?: Options): Promise<T> => (await request("POST", path, options)).json();

/** Yields a streamed answer's whole lines, as many at a time as have arrived. */
export async function* lineBatches(response: Response): AsyncGenerator<string[]> {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let partial = "";
  for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) {
    const lines = chunk.value.split("\n");
    lines[0] = partial + lines[0];
    partial = lines.pop() ?? "";
    if (lines.length > 0) yield lines;
  }
  if (partial) yield [partial];
}

/** Yields each value of an answer in JSON Lines. */
export async function* jsonLines<T>(response: Response): AsyncGenerator<T> {
  for await (const lines of lineBatches(response)) for (const line of lines) if (line) yield JSON.parse(line);
}
