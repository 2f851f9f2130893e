// What an agent has changed in its repository.

/** @import { Agent, Diff } from "./types.js" */
import { order } from "./api.js";
import { h } from "./dom.js";

const MAX_LINES = 2000;
const UNFOLDED = 8;
/** @type {Record<string, string>} */
const STYLES = { "+": "added", "-": "removed", "@": "hunk" };

/** @param {string} patch One file's. */
function lines(patch) {
  const all = patch.trimEnd().split("\n");
  const hunks = all.slice(
    Math.max(
      all.findIndex((line) => line.startsWith("@@")),
      0,
    ),
  );
  const shown = hunks.slice(0, MAX_LINES).map((line) => h("span", { class: STYLES[line[0]] }, `${line}\n`));
  return h(
    "pre",
    {},
    shown,
    hunks.length > MAX_LINES && h("span", { class: "hunk" }, "`ay diff` shows the rest."),
  );
}

/** @param {Agent} agent */
export async function changes(agent) {
  /** @type {Diff} */
  const { files, patch } = await order(agent, "diff");
  if (!files.length) return h("p", { class: "empty" }, "No file has changed.");
  const patches = patch.split(/^(?=diff --git )/m);
  // A file that became a link has two patches under the same heading.
  const byFile = [...Map.groupBy(patches, (it) => it.split("\n", 1)[0]).values()].map((parts) =>
    parts.join(""),
  );
  return h(
    "div",
    { class: "diff" },
    files.map(({ path, added, removed }, index) =>
      h(
        "details",
        { id: `file-${index}`, open: files.length <= UNFOLDED },
        h(
          "summary",
          {},
          h("b", {}, path),
          added === null
            ? h("small", {}, "binary")
            : h("small", {}, h("ins", {}, `+${added}`), " ", h("del", {}, `−${removed}`)),
        ),
        byFile[index]
          ? lines(byFile[index])
          : h("pre", {}, "The diff is over 1 MiB. `ay diff` shows the rest."),
      ),
    ),
  );
}
