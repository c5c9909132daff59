// Bundles the console into ../dist. With --check it only confirms that ../dist is what it would write.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { build } from "esbuild";

process.chdir(import.meta.dirname);
const dist = "../dist";

const { outputFiles, metafile } = await build({
  absWorkingDir: import.meta.dirname,
  entryPoints: { console: "src/main.tsx" },
  outdir: dist,
  bundle: true,
  minify: true,
  format: "esm",
  target: ["chrome123", "firefox121", "safari17.5"],
  define: { HANDLER_TYPES: JSON.stringify(readFileSync("../../../millrace.d.ts", "utf8").replaceAll("\r", "")) },
  legalComments: "none",
  metafile: true,
  write: false,
});

function licences() {
  const folders = Object.keys(metafile.inputs).flatMap((path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []);
  const notices = [...new Set(folders)].sort().map((folder) => {
    const { name, version } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
    return `== ${name} ${version}\n\n${readFileSync(join(folder, "LICENSE"), "utf8").trim()}\n`;
  });
  return Buffer.from(`The console bundles these packages.\n\n${notices.join("\n")}`);
}

const files = new Map([
  ...outputFiles.map((file) => [basename(file.path), Buffer.from(file.contents)]),
  ...readdirSync("static").map((name) => [name, readFileSync(join("static", name))]),
  ["LICENSES.txt", licences()],
]);

if (process.argv.includes("--check")) {
  const same = (name) => existsSync(join(dist, name)) && files.get(name)?.equals(readFileSync(join(dist, name)));
  const stale = [...new Set([...files.keys(), ...readdirSync(dist)])].filter((name) => !same(name));
  if (stale.length > 0) {
    console.error(`internal/console/dist does not match its source (${stale.join(", ")}): run npm run build`);
    process.exit(1);
  }
} else {
  rmSync(dist, { recursive: true, force: true });
  mkdirSync(dist);
  for (const [name, contents] of files) writeFileSync(join(dist, name), contents);
}
