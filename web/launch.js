// The form that starts an agent or a loop.

import { api } from "./api.js";
import { button, choices, dialog, field, fill, form, h } from "./dom.js";
import { fleet } from "./fleet.js";

const LOOP = [
  ["loops", "Rounds", "10"],
  ["done-when", "Done when this passes", "cargo test"],
  ["for", "For at most", "8h"],
  ["max-cost", "Dollars at most", "20"],
];

/** @type {(name: string, label: string, onchange?: () => void) => HTMLElement} */
const tick = (name, label, onchange) =>
  h("label", { class: "tick" }, h("input", { type: "checkbox", name, onchange }), label);

export function launch() {
  const machines = [...fleet.machines.values()].filter((it) => it.online && it.accepts_launches);
  if (!machines.length) {
    dialog("No machine takes launches", () =>
      h("p", {}, "A machine opts in with ", h("code", {}, "ay link URL --allow-launch"), "."),
    );
    return;
  }
  const machine = h(
    "select",
    { name: "machine" },
    machines.map((it) => h("option", { value: it.id }, it.name)),
  );
  const cli = h("select", { name: "cli", required: true });
  const folder = h("input", {
    name: "folder",
    required: true,
    autocapitalize: "off",
    spellcheck: "false",
    oninput: () => browse(),
  });
  const inside = h("div", { class: "folders" });
  const loop = h(
    "fieldset",
    { class: "pairs", hidden: true },
    LOOP.map(([name, label, example]) =>
      field(label, h("input", { name, placeholder: `such as ${example}` })),
    ),
  );

  async function browse() {
    const asked = folder.value;
    /** @type {{path: string, folders: string[]} | null} */
    const found = await api(`machines/${machine.value}/folders?path=${encodeURIComponent(asked)}`).catch(
      () => null,
    );
    /** @type {(label: string, path: string) => HTMLElement} */
    const go = (label, path) =>
      button(label, () => {
        folder.value = path;
        browse();
      });
    if (asked !== folder.value) return;
    const parent = found?.path.replace(/[\\/][^\\/]*$/, "");
    fill(
      inside,
      found && [
        found.path !== "/" && go("..", parent || "/"),
        ...found.folders.map((name) => go(name, `${found.path.replace(/\/$/, "")}/${name}`)),
      ],
    );
  }

  function choose() {
    const { clis = [], projects = [] } = fleet.machines.get(machine.value) ?? {};
    fill(
      cli,
      clis.map((name) => h("option", { selected: name === (localStorage.getItem("cli") ?? "claude") }, name)),
    );
    folder.value = localStorage.getItem(`folder ${machine.value}`) ?? projects[0]?.root ?? "~";
    browse();
  }
  machine.addEventListener("change", choose);
  choose();

  /** @param {Record<string, string>} fields */
  async function start(fields) {
    const options = LOOP.map(([name]) => [name, fields[name].trim()]).filter(([, value]) => value);
    /** @type {{id: string}} */
    const { id } = await api(`machines/${fields.machine}/launch`, {
      cli: fields.cli,
      folder: fields.folder,
      prompt: fields.prompt,
      name: fields.name.trim() || null,
      worktree: "worktree" in fields,
      sandbox: "sandbox" in fields,
      loop: "loop" in fields ? Object.fromEntries(options) : null,
    });
    localStorage.setItem(`folder ${fields.machine}`, fields.folder);
    localStorage.setItem("cli", fields.cli);
    location.hash = `#/agent/${fields.machine}:${id}`;
  }

  dialog("New agent", (close) =>
    form(
      {},
      (fields) => start(fields).then(close),
      field(
        "Task",
        h("textarea", { name: "prompt", rows: 3, autofocus: true, placeholder: "What should it do?" }),
      ),
      h(
        "div",
        { class: "pairs" },
        field("Machine", machine),
        field("CLI", cli),
        field("Name", h("input", { name: "name", placeholder: "optional", autocapitalize: "off" })),
      ),
      field("Folder", folder),
      inside,
      h(
        "div",
        { class: "actions" },
        tick("worktree", "Own worktree"),
        tick("sandbox", "Sandbox"),
        tick("loop", "Loop", () => loop.toggleAttribute("hidden")),
      ),
      loop,
      choices("Start", close),
    ),
  );
}
