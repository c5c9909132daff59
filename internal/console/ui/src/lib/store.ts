import { useLayoutEffect, useState } from "preact/hooks";

/** A value that lives outside components. Read it in one with useStore. */
export class Store<T> {
  readonly listeners = new Set<() => void>();

  constructor(public value: T) {}

  set(value: T) {
    this.value = value;
    for (const listener of this.listeners) listener();
  }
}

export function useStore<T>(store: Store<T>): T {
  const rendered = store.value;
  const [, redraw] = useState({});
  useLayoutEffect(() => {
    const listener = () => redraw({});
    store.listeners.add(listener);
    if (store.value !== rendered) listener();
    return () => store.listeners.delete(listener);
  }, [store]);
  return rendered;
}
