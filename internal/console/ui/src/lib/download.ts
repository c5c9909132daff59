/** Offers a value to the user as a JSON file. */
export function downloadJson(fileName: string, value: unknown) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([`${JSON.stringify(value, null, 2)}\n`], { type: "application/json" }));
  link.download = fileName;
  link.click();
  setTimeout(URL.revokeObjectURL, 60_000, link.href);
}
