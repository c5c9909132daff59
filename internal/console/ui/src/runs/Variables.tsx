import { useEffect, useState } from "preact/hooks";
import { count } from "../lib/format";
import type { Reply, Variable } from "./api";

/** What the trees of one pause share. A new identity reads them all again. */
export interface Inspector {
  list: (ref: number, offset: number) => Promise<Reply | undefined>;
  /** Has the paths that have been opened or closed, which stay so from one pause to the next. */
  toggled: Map<string, boolean>;
}

interface Props {
  variable: Variable;
  path: string;
  inspector: Inspector;
  startsOpen?: boolean;
}

export function VariableRow({ variable, path, inspector, startsOpen = false }: Props) {
  const { name, type, value, ref } = variable;
  const [open, setOpen] = useState(inspector.toggled.get(path) ?? startsOpen);
  const text = (
    <>
      {name !== undefined && <span class={type ? "name" : "scope"}>{name}</span>}
      {name !== undefined && type && ": "}
      {type && <span class={`value ${type}`}>{value}</span>}
    </>
  );
  if (!ref) return <li class="leaf">{text}</li>;
  function toggle() {
    inspector.toggled.set(path, !open);
    setOpen(!open);
  }
  return (
    <li>
      <button type="button" aria-expanded={open} onClick={toggle}>
        {text}
      </button>
      {open && (
        <ul>
          <Page of={ref} offset={0} path={path} inspector={inspector} />
        </ul>
      )}
    </li>
  );
}

/** Keeps the last answer in view until the next has come, so that a step does not flicker. */
function Page({ of, offset, path, inspector }: { of: number; offset: number; path: string; inspector: Inspector }) {
  const [shown, setShown] = useState<{ reply: Reply; inspector: Inspector }>();
  const [continued, setContinued] = useState(false);
  useEffect(() => {
    let wanted = true;
    inspector
      .list(of, offset)
      .catch((error: Error) => ({ exception: error.message }))
      .then((reply) => wanted && reply && setShown({ reply, inspector }));
    return () => {
      wanted = false;
    };
  }, [of, offset, inspector]);
  if (!shown) return null;
  const { variables = [], more, exception } = shown.reply;
  if (exception) return <li class="leaf bad-text">{exception}</li>;
  if (variables.length === 0) return <li class="leaf muted">empty</li>;
  return (
    <>
      {variables.map((variable, i) => (
        // A ref is good only with the inspector that gave it.
        <VariableRow
          key={`${i} ${variable.name}`}
          variable={variable}
          path={`${path}/${variable.name}`}
          inspector={shown.inspector}
        />
      ))}
      {more && continued && <Page of={of} offset={offset + variables.length} path={path} inspector={inspector} />}
      {more && !continued && (
        <li>
          <button type="button" class="muted" onClick={() => setContinued(true)}>
            Show more ({count(more)} left)
          </button>
        </li>
      )}
    </>
  );
}
