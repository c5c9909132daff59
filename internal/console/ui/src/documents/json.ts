// These work on JSON's text, since JSON.parse would round a number of more than 53 bits.

const tokens = /"[^"\\]*(?:\\.[^"\\]*)*"|[{[]\s*[}\]]|[^\s"{}[\],:]+|\S/g;
const largestIndented = 1 << 20;
const deepestIndent = 40;

const depthChange = (token: string) => (token === "{" || token === "[" ? 1 : token === "}" || token === "]" ? -1 : 0);

/** Takes the space out of valid JSON. */
export const compactJson = (text: string) =>
  (text.match(tokens) ?? []).map((token) => (token[0] === '"' ? token : token.replace(/\s/g, ""))).join("");

/** Lays valid JSON out for reading, unless it is huge. */
export function indentJson(text: string): string {
  if (text.length > largestIndented) return text;
  let depth = 0;
  const lineBreak = () => `\n${"  ".repeat(Math.min(depth, deepestIndent))}`;
  return compactJson(text).replace(tokens, (token) => {
    const change = depthChange(token);
    depth += change;
    if (change < 0) return lineBreak() + token;
    if (change > 0 || token === ",") return token + lineBreak();
    return token === ":" ? ": " : token;
  });
}

/** Parses an answer of the API, but leaves each outermost field of one name as its JSON text. */
export function parseKeeping<T>(text: string, field: string): T {
  const parts: string[] = [];
  const key = JSON.stringify(field);
  let kept: string[] | undefined;
  let depth = 0;
  for (const [token] of text.matchAll(tokens)) {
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
