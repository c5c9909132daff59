const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export const same = (a: unknown, b: unknown) => a === b || JSON.stringify(a) === JSON.stringify(b);

/** Returns newer with each field that mine has changed since base. Texts and lists are taken whole. */
export function carryOver<T>(base: T, mine: T, newer: T): T {
  if (same(base, mine)) return newer;
  if (!isRecord(base) || !isRecord(mine) || !isRecord(newer)) return mine;
  const keys = Object.keys({ ...newer, ...mine });
  return Object.fromEntries(keys.map((key) => [key, carryOver(base[key], mine[key], newer[key])])) as T;
}
