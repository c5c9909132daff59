import { count, plural } from "../lib/format";

const shownBytes = 1024;
const rowBytes = 16;

export const fromBase64 = (text: string) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0));

export const hex = (byte: number) => byte.toString(16).padStart(2, "0");

export function BinaryView({ bytes }: { bytes: Uint8Array }) {
  const rows = [];
  for (let at = 0; at < Math.min(bytes.length, shownBytes); at += rowBytes) {
    const row = [...bytes.subarray(at, at + rowBytes)];
    const text = String.fromCharCode(...row).replace(/[^ -~]/g, ".");
    rows.push(
      `${row
        .map(hex)
        .join(" ")
        .padEnd(rowBytes * 3)} ${text}`,
    );
  }
  return (
    <>
      <p class="muted">
        Not JSON: {plural(bytes.length, "byte")}
        {bytes.length > shownBytes && `, of which these are the first ${count(shownBytes)}`}.
      </p>
      {rows.length > 0 && <pre>{rows.join("\n")}</pre>}
    </>
  );
}
