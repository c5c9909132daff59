import { useEffect, useState } from "preact/hooks";

export interface Polled<T> {
  /** The last answer, which stays through a later failure. */
  data: T | undefined;
  error: Error | undefined;
  reload: () => void;
}

/**
 * Calls load now, when deps change, and everyMs after each answer while the page is visible.
 * Without everyMs it loads once.
 */
export function usePoll<T>(
  load: (signal: AbortSignal) => Promise<T>,
  deps: (string | number | boolean | undefined)[],
  everyMs?: number,
): Polled<T> {
  const subject = JSON.stringify(deps);
  const [state, setState] = useState<{ subject: string; data?: T; error?: Error }>({ subject });
  const [round, setRound] = useState(0);

  useEffect(() => {
    const stop = new AbortController();
    const { signal } = stop;
    let timer: number | undefined;
    async function poll() {
      if (everyMs && document.hidden) return document.addEventListener("visibilitychange", poll, { once: true, signal });
      try {
        const data = await load(signal);
        if (!signal.aborted) setState({ subject, data });
      } catch (error) {
        if (!signal.aborted) setState((last) => ({ ...(last.subject === subject && last), subject, error: error as Error }));
      }
      if (everyMs && !signal.aborted) timer = setTimeout(poll, everyMs);
    }
    poll();
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [subject, round, everyMs]);

  const current = state.subject === subject ? state : undefined;
  return { data: current?.data, error: current?.error, reload: () => setRound((n) => n + 1) };
}
