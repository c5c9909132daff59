import { useState } from "preact/hooks";
import { TextField } from "../components/fields";
import type { Reply } from "./api";
import { type Inspector, VariableRow } from "./Variables";

const kept = 20;

interface Entry {
  number: number;
  expression: string;
  reply: Reply;
  /** Lists what is inside the value, as long as the run is at that pause. */
  inspector: Inspector;
}

interface Props {
  evaluate: (expression: string) => Promise<Reply | undefined>;
  inspector: Inspector;
}

export function Evaluate({ evaluate, inspector }: Props) {
  const [expression, setExpression] = useState("");
  const [entries, setEntries] = useState<Entry[]>([]);

  async function submit(event: Event) {
    event.preventDefault();
    if (!expression.trim()) return;
    const reply = await evaluate(expression).catch((error: Error) => ({ exception: error.message }));
    if (!reply) return;
    setEntries((last) => [{ number: (last[0]?.number ?? 0) + 1, expression, reply, inspector }, ...last].slice(0, kept));
    setExpression("");
  }

  function recall(event: KeyboardEvent) {
    if (event.key !== "ArrowUp" || !(event.target instanceof HTMLInputElement)) return;
    const expressions = [...new Set(entries.map((entry) => entry.expression))];
    event.preventDefault();
    setExpression(expressions[expressions.indexOf(expression) + 1] ?? expression);
  }

  return (
    <form class="evaluate" onSubmit={submit} onKeyDown={recall}>
      <TextField label="Evaluate" mono placeholder="An expression, then Enter" value={expression} onChange={setExpression} />
      <div role="log" aria-label="Values">
        {entries.map(({ number, expression, reply: { value, exception }, inspector: then }) => (
          <ul key={number} class="tree">
            <li class="leaf muted">{expression}</li>
            {value && (
              <VariableRow
                variable={then.list === inspector.list ? value : { ...value, ref: undefined }}
                path={`value ${number}`}
                inspector={then}
              />
            )}
            {exception && <li class="leaf bad-text">{exception}</li>}
          </ul>
        ))}
      </div>
    </form>
  );
}
