import type { Definition, Depcfg } from "../api/definition";
import { blankUrl } from "./Bindings";

export interface Template {
  label: string;
  hint: string;
  code: string;
  /** What the code needs. A binding called src follows the source. */
  bindings?: Pick<Depcfg, "buckets" | "curl">;
  settings?: Definition["settings"];
}

export const templates = {
  log: {
    label: "Log changes",
    hint: "Writes each key to the log.",
    code: `function OnUpdate(doc, meta) {
    log("changed", meta.id);
}

function OnDelete(meta, options) {
    log(options.expired ? "expired" : "deleted", meta.id);
}
`,
  },
  enrich: {
    label: "Enrich in place",
    hint: "Adds a field to the document that changed.",
    bindings: { buckets: [{ alias: "src", bucket_name: "", access: "rw" }] },
    code: `function OnUpdate(doc, meta) {
    if (doc.type !== "order") return;
    doc.total = doc.price * doc.quantity;
    // A function does not run for its own write.
    src[meta.id] = doc;
}
`,
  },
  copy: {
    label: "Keep a copy",
    hint: "Mirrors writes and deletions to another keyspace.",
    bindings: { buckets: [{ alias: "dst", bucket_name: "", access: "rw" }] },
    code: `function OnUpdate(doc, meta) {
    dst[meta.id] = doc;
}

function OnDelete(meta, options) {
    delete dst[meta.id];
}
`,
  },
  webhook: {
    label: "Call a webhook",
    hint: "Posts each new change, with retries.",
    bindings: { curl: [{ ...blankUrl, value: "hook" }] },
    settings: { dcp_stream_boundary: "from_now", fail_on_curl_error: true, retry_count: 5 },
    code: `function OnUpdate(doc, meta) {
    const response = curl("POST", hook, {
        // The id is the same each time that this change is delivered.
        headers: {"Idempotency-Key": meta.event_id},
        body: {id: meta.id, doc},
    });
    if (response.status >= 400) throw new Error("the webhook answered " + response.status);
}
`,
  },
  timer: {
    label: "Act later",
    hint: "Sets a timer for a minute after the last change.",
    code: `function OnUpdate(doc, meta) {
    // The same callback and reference replace an earlier timer.
    createTimer(remind, new Date(Date.now() + 60 * 1000), meta.id, {id: meta.id});
}

function OnDelete(meta, options) {
    cancelTimer(remind, meta.id);
}

function remind(context) {
    log("unchanged for a minute", context.id);
}
`,
  },
} satisfies Record<string, Template>;

const aliasOf = (binding: { alias: string } | { value: string }) => ("alias" in binding ? binding.alias : binding.value);

function exchange<Binding extends { alias: string } | { value: string }>(
  list?: Binding[] | null,
  out?: Binding[] | null,
  added?: Binding[] | null,
) {
  const leaving = [...(out ?? []), ...(added ?? [])].map(aliasOf);
  return [...(added ?? []), ...(list ?? []).filter((binding) => !leaving.includes(aliasOf(binding)))];
}

/** Takes out what one template has put into a draft, and puts in another's. */
export function switchTemplate({ depcfg, settings }: Definition, from: Template, to: Template): Partial<Definition> {
  const own = Object.entries(settings).filter(([key]) => !(key in (from.settings ?? {})));
  return {
    appcode: to.code,
    settings: { dcp_stream_boundary: "everything", ...Object.fromEntries(own), ...to.settings },
    depcfg: {
      ...depcfg,
      buckets: exchange(depcfg.buckets, from.bindings?.buckets, to.bindings?.buckets),
      curl: exchange(depcfg.curl, from.bindings?.curl, to.bindings?.curl),
    },
  };
}
