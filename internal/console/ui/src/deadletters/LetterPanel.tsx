import { functionHref } from "../app/router";
import { Loaded, Notice } from "../components/states";
import { BinaryView, fromBase64 } from "../documents/BinaryView";
import { documentHref } from "../documents/documents";
import { indentJson } from "../documents/json";
import { CodeEditor } from "../editor/CodeEditor";
import { count, dateTime } from "../lib/format";
import { usePoll } from "../lib/usePoll";
import type { LiveFunction } from "../overview/live";
import { type Letter, LetterActions, messageOf, readLetter } from "./letters";

export function LetterPanel({ fn, letter, onDone }: { fn: LiveFunction; letter: Letter; onDone: () => void }) {
  const { line, column, keyspace, superseded, stack } = letter;
  const message = messageOf(letter);
  const timer = letter.event === "timer";
  const body = usePoll(async (signal) => {
    const { document, document_base64 } = await readLetter(fn.id, letter.letter, signal);
    return { text: document && indentJson(document), bytes: document_base64 && fromBase64(document_base64) };
  }, []);

  return (
    <section class="card stack" aria-label="Dead letter">
      <div class="row">
        <h2 class="grow mono lines">{letter.id}</h2>
        <a class="button small" href={functionHref(fn.id, "code", { letter: letter.letter })}>
          Try or debug
        </a>
        <LetterActions small fn={fn} selector={{ letters: [letter.letter] }} total={1} force={superseded} onDone={onDone} />
      </div>
      {superseded && <Notice tone="warn">The document has changed since this event, so a retry would run an old version.</Notice>}
      <dl class="facts">
        <dt>Event</dt>
        <dd>
          {letter.event}
          {!timer && (
            <>
              {" in "}
              <a href={documentHref({ keyspace, key: letter.id, key_base64: letter.id_base64 })}>{keyspace}</a>
            </>
          )}
        </dd>
        <dt>Failed at</dt>
        <dd>{dateTime(letter.time)}</dd>
        <dt>Attempts</dt>
        <dd>{count(letter.attempts)}</dd>
        {line && (
          <>
            <dt>
              <a href={functionHref(fn.id, "code", { line, column })}>Line {line}</a>
            </dt>
            <dd class="mono">{letter.source_line}</dd>
          </>
        )}
      </dl>
      <pre class="bad-text">{stack?.includes(message) ? stack : [message, stack].join("\n").trim()}</pre>
      <h3>{timer ? "Context" : "Document, as the handler was given it"}</h3>
      <Loaded poll={body}>
        {({ text, bytes }) =>
          text ? (
            <CodeEditor label="Document" language="json" value={text} />
          ) : bytes ? (
            <BinaryView bytes={bytes} />
          ) : (
            <p class="muted">This event has none.</p>
          )
        }
      </Loaded>
    </section>
  );
}
