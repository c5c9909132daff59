// These work on JSON's text, since JSON.parse would round a number of more than 53 bits.

const largestIndented = 1 << 20;
const deepestIndent = 40;

/** Yields valid JSON without its space. An empty object or array is one token. */
function* tokensOf(text: string): Generator<string> {
  const next = /[{[]\s*[}\]]|[^\s"{}[\],:]+|\S/g;
  for (let found = next.exec(text); found; found = next.exec(text)) {
    if (found[0] !== '"') {
      yield found[0].replace(/\s+/, "");
      continue;
    }
    // A regular expression would run out of stack on a long string with many escapes.
    let end = next.lastIndex;
    while (end < text.length && text[end] !== '"') end += text[end] === "\\" ? 2 : 1;
    next.lastIndex = end + 1;
    yield text.slice(found.index, end + 1);
  }
}

const depthChange = (token: string) => (token === "{" || token === "[" ? 1 : token === "}" || token === "]" ? -1 : 0);

/** Takes the space out of valid JSON. */
export const compactJson = (text: string) => [...tokensOf(text)].join("");

/** Lays valid JSON out for reading, unless it is huge. */
export function indentJson(text: string): string {
  if (text.length > largestIndented) return text;
  let depth = 0;
  const lineBreak = () => `\n${"  ".repeat(Math.min(Math.max(depth, 0), deepestIndent))}`;
  return Array.from(tokensOf(text), (token) => {
    const change = depthChange(token);
    depth += change;
    if (change < 0) return lineBreak() + token;
    if (change > 0 || token === ",") return token + lineBreak();
    return token === ":" ? ": " : token;
  }).join("");
}

/** Parses an answer of the API, but leaves each outermost field of one name as its JSON text. */
export function parseKeeping<T>(text: string, field: string): T {
  const parts: string[] = [];
  const key = JSON.stringify(field);
  let kept: string[] | undefined;
  let depth = 0;
  for (const token of tokensOf(text)) {
    if (!kept) {
      if (token === ":" && parts.at(-1) === key) kept = [];
      parts.push(token);
      continue;
    }
    kept.push(token);
    depth += depthChange(token);
    if (depth === 0) {
      parts.push(JSON.stringify(kept.join("")));
      kept = undefined;
    }
  }
  return JSON.parse(parts.join(""));
}
