// Writes the playground's files: `node bundle.js KELVIN.wasm FOLDER`.
//
// A page that is opened from a disk may load scripts and styles, but may neither fetch a file nor start a worker from one.
// So the compiler, the worker and the samples all travel inside scripts.

import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { buildSync } from "esbuild";

const [wasm, folder] = process.argv.slice(2);

/** @param {string} path */
const here = (path) => fileURLToPath(new URL(path, import.meta.url));
/** @param {string} path */
const text = (path) => readFileSync(here(path), "utf8");

/** @type {{path: string}[]} */
const listed = JSON.parse(text("samples.json"));
const samples = listed.map(({ path, ...rest }) => ({ ...rest, source: text(`../samples/${path}`) }));

mkdirSync(folder, { recursive: true });
const { metafile } = buildSync({
  absWorkingDir: here("."),
  entryPoints: { playground: "src/main.js", style: "src/style.css" },
  outdir: resolve(folder),
  bundle: true,
  minify: true,
  metafile: true,
  define: { SAMPLES: JSON.stringify(samples), WORKER_SOURCE: JSON.stringify(text("src/worker.js")) },
});
const packed = gzipSync(readFileSync(wasm), { level: 9 }).toString("base64");
writeFileSync(join(folder, "compiler.js"), `const PACKED_COMPILER = "${packed}";\n`);
copyFileSync(here("src/index.html"), join(folder, "index.html"));

const bundled = Object.keys(metafile.inputs).flatMap(
  (path) => path.match(/^node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? [],
);
const licences = [...new Set(bundled)].map(
  (path) => `${path.replace("node_modules/", "")}\n\n${text(`${path}/LICENSE`)}`,
);
writeFileSync(join(folder, "licences.txt"), [`Kelvin\n\n${text("../LICENSE-MIT")}`, ...licences].join("\n\n"));
