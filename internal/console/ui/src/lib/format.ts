const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const short = new Intl.NumberFormat("en-US", {
  notation: "compact",
  maximumFractionDigits: 1,
  maximumSignificantDigits: 3,
  roundingPriority: "lessPrecision",
});

/** 1,234,567 */
export const count = (n: number) => whole.format(n);

/** 1.2M */
export const compact = (n: number) => short.format(n);

/** 1 timer, 2 timers */
export const plural = (n: number, noun: string) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

/** 2030-01-02 10:07:31, in the browser's zone. */
export function dateTime(time: string | number | Date): string {
  const date = new Date(time);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().replace("T", " ").slice(0, -5);
}

/** The server's messages begin in lower case. A field's or a command's name stays so. */
export const sentence = (text: string) => text.replace(/^(?!millrace)[a-z](?=[a-z]*(?: |$))/, (first) => first.toUpperCase());

/** 0–3, 7, 9–10 */
export function ranges(numbers: number[]): string {
  const all = new Set(numbers);
  const firsts = [...all].filter((n) => !all.has(n - 1)).sort((a, b) => a - b);
  return firsts
    .map((first) => {
      let last = first;
      while (all.has(last + 1)) last++;
      return last === first ? first : `${first}–${last}`;
    })
    .join(", ");
}
