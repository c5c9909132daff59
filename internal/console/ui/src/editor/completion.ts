import type { Completion, CompletionContext } from "@codemirror/autocomplete";
import { completionPath, javascriptLanguage, scopeCompletionSource } from "@codemirror/lang-javascript";
import type { Depcfg } from "../api/definition";
import { targetOf } from "../api/keyspaces";

/** The text of millrace.d.ts, which build.js puts here so that the built-ins are listed once. */
declare const HANDLER_TYPES: string;
// The build puts the whole text in each place that names it.
const handlerTypes = HANDLER_TYPES;

const comment = String.raw`(?:/\*\* ([^\n]*) \*/\s*)?`;
const nameAndParameters = String.raw`(\w+)(?:<[^(\n]*>)?(\([^;]*?\)(?=:\s+[^;]*;))?`;

function declarations(text: string, lead: string): Completion[] {
  return [...text.matchAll(new RegExp(`${comment}^${lead}${nameAndParameters}[?:]`, "gm"))].map(
    ([, info, label = "", parameters]) => ({
      label,
      info,
      detail: parameters && `(${[...parameters.matchAll(/(?:\.\.\.)?\w+\??(?=:)/g)].join(", ")})`,
    }),
  );
}

const globals = declarations(handlerTypes, "declare (?:function|const) ");

function membersOf(name: string): Completion[] {
  const body = handlerTypes.match(new RegExp(`^    interface ${name} {$(.*?)^    }$`, "ms"))?.[1] ?? "";
  // Nested object types have names of their own.
  return declarations(body.replace(/{[^{}\n]*}/g, "object"), " {8}");
}

const members = new Map([
  ["couchbase", membersOf("Couchbase")],
  ["couchbase.MutateInSpec", membersOf("MutateInSpec")],
  ["couchbase.LookupInSpec", membersOf("LookupInSpec")],
  ["couchbase.SearchQuery", membersOf("SearchQuery")],
  ["meta", membersOf("Meta")],
  ["meta.keyspace", membersOf("Keyspace")],
]);

const aliases = ({ buckets, curl, constants }: Depcfg): Completion[] => [
  ...(buckets ?? []).map((binding) => ({ label: binding.alias, detail: targetOf(binding), boost: 1 })),
  ...(curl ?? []).map(({ value, hostname }) => ({ label: value, detail: hostname, boost: 1 })),
  ...(constants ?? []).map(({ value, literal }) => ({ label: value, detail: literal, boost: 1 })),
];

const standard = scopeCompletionSource(
  Object.assign(Object.create(null), { Array, Date, Error, JSON, Map, Math, Number, Object, Set, String }),
);

/** Completes the handler language's built-ins and a function's aliases. */
export function handlerCompletion(depcfg: Depcfg) {
  function autocomplete(context: CompletionContext) {
    const at = completionPath(context);
    const options = at && (at.path.length === 0 ? [...globals, ...aliases(depcfg)] : members.get(at.path.join(".")));
    return options ? { from: context.pos - at.name.length, options, validFor: /^[\w$]*$/ } : null;
  }
  return [javascriptLanguage.data.of({ autocomplete }), javascriptLanguage.data.of({ autocomplete: standard })];
}
