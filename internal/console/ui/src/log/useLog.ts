import { useEffect, useState } from "preact/hooks";
import { lineBatches, request, signedOut } from "../api/client";
import { functionPath } from "../api/functions";
import { useStore } from "../lib/store";

export const linesKept = 50_000;
const charactersKept = 16 << 20;
/** How much of the log a page begins with, and how much it reads on request. */
export const firstBytes = 256 << 10;
export const mostBytes = 4 << 20;
const redrawMs = 100;
const retryMs = 2000;

class Backscroll {
  private texts: string[] = [];
  private characters = 0;

  add(lines: string[]) {
    for (const line of lines) {
      this.texts.push(line);
      this.characters += line.length;
    }
    let extra = 0;
    while (this.texts.length - extra > linesKept || this.characters > charactersKept) {
      this.characters -= this.texts[extra++]?.length ?? 0;
    }
    this.texts.splice(0, extra);
  }

  copy = () => this.texts.slice();
}

/** A browser has six connections to a server, so a hidden page must not hold one. */
function useVisible(): boolean {
  const [visible, setVisible] = useState(!document.hidden);
  useEffect(() => {
    const note = () => setVisible(!document.hidden);
    document.addEventListener("visibilitychange", note);
    return () => document.removeEventListener("visibilitychange", note);
  }, []);
  return visible;
}

/** Follows a function's log from its last bytes. However fast lines come, the result changes at most ten times a second. */
export function useLog(name: string, size: number): { lines?: string[]; error?: Error } {
  const [lines, setLines] = useState<string[]>();
  const [error, setError] = useState<Error>();
  const visible = useVisible();
  const locked = useStore(signedOut);

  useEffect(() => {
    if (!visible || locked) return;
    const stop = new AbortController();
    let redraw: number | undefined;
    let retry: number | undefined;

    async function follow() {
      // Each connection begins with the log's tail.
      const kept = new Backscroll();
      const show = () => {
        redraw = undefined;
        setLines(kept.copy());
      };
      try {
        const query = { follow: true, size };
        const response = await request("GET", functionPath(name, "/log"), { query, signal: stop.signal });
        setError(undefined);
        clearTimeout(redraw);
        redraw = setTimeout(show, redrawMs);
        for await (const batch of lineBatches(response)) {
          kept.add(batch);
          redraw ??= setTimeout(show, redrawMs);
        }
      } catch (failure) {
        if (stop.signal.aborted) return;
        setError(failure instanceof TypeError ? new Error("The connection was lost. Trying again…") : (failure as Error));
      }
      retry = setTimeout(follow, retryMs);
    }

    follow();
    return () => {
      stop.abort();
      clearTimeout(redraw);
      clearTimeout(retry);
    };
  }, [name, size, visible, locked]);

  return { lines, error };
}
