// Prints the licences of the libraries in the binary, which ask to be passed on with it.

import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { dirname, join } from "node:path";

/** @typedef {{name: string, version: string, license: string, repository: string | null, source: string | null, manifest_path: string}} Crate */

const NOTICE = /^(licen[cs]e|copying|copyright|notice|unlicense)/i;

/** @param {string} args */
const cargo = (args) =>
  execFileSync("cargo", [...args.split(" "), "--locked"], { encoding: "utf8", maxBuffer: 1 << 28 });

/** @param {string} folder */
function noticesIn(folder) {
  const files = fs
    .readdirSync(folder, { withFileTypes: true })
    .filter((it) => it.isFile() && NOTICE.test(it.name));
  return files.map((it) => fs.readFileSync(join(folder, it.name), "utf8").trim());
}

const tree = cargo("tree --package aye --edges normal,no-proc-macro --target all --prefix none");
const linked = new Set(tree.match(/^\S+ \S+/gm));
/** @type {Crate[]} */
const crates = JSON.parse(cargo("metadata --format-version 1")).packages;
const libraries = crates
  .filter((it) => it.source && linked.has(`${it.name} v${it.version}`))
  .map((it) => ({
    title: `${it.name} ${it.version} (${it.license}) ${it.repository ?? ""}`.trim(),
    folder: dirname(it.manifest_path),
  }));
libraries.push({ title: "xterm.js (MIT)", folder: "web/vendor" });

/** Many share one text. @type {Map<string, string[]>} */
const titles = new Map();
for (const { title, folder } of libraries) {
  const texts = noticesIn(folder);
  for (const text of texts.length > 0 ? texts : ["These come with no text but the name of their licence."])
    titles.set(text, [...(titles.get(text) ?? []), title]);
}
console.log("Aye holds these libraries, unchanged. Each address leads to the source.");
for (const [text, own] of titles) console.log(`\n${"=".repeat(80)}\n${own.join("\n")}\n\n${text}`);
