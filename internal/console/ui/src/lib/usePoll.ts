import { useLayoutEffect, useState } from "preact/hooks";

export interface Polled<T> {
  /** The last answer, which stays through a later failure. */
  data: T | undefined;
  error: Error | undefined;
  reload: () => void;
}

const underWay = new Set<Promise<unknown>>();
let holds = 0;

/** Does work that ends what polls ask for, while none asks. Work must also take their components off the page. */
export async function withoutPolls(work: () => Promise<void>) {
  holds++;
  await Promise.allSettled(underWay);
  await work().finally(() => holds--);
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

  useLayoutEffect(() => {
    const stop = new AbortController();
    const { signal } = stop;
    let timer: number | undefined;
    async function poll() {
      if (everyMs && document.hidden) return document.addEventListener("visibilitychange", poll, { once: true, signal });
      if (holds > 0) {
        timer = setTimeout(poll, 100);
        return;
      }
      const loading = load(signal);
      underWay.add(loading);
      try {
        const data = await loading;
        if (!signal.aborted) setState({ subject, data });
      } catch (error) {
        if (!signal.aborted) setState((last) => ({ ...(last.subject === subject && last), subject, error: error as Error }));
      }
      underWay.delete(loading);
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
