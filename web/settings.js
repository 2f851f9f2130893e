// A running loop's settings, as in its Ctrl+O panel.

/** @import { Agent } from "./types.js" */
import { order } from "./api.js";
import { field, form, h, toast } from "./dom.js";
import { mayWrite } from "./fleet.js";

const THEMES = ["light", "paper", "sky", "mint", "rose", "dark"];
const SWITCHES = ["paused", "clear", "restart", "exit-on-done"];
/** @type {Record<string, string>} */
const HINTS = { loops: "+5 or -2 changes it by that much", launcher: "A change restarts the agent" };

/** @type {(name: string, value: string) => HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} */
function control(name, value) {
  const options = name === "theme" ? THEMES : SWITCHES.includes(name) && ["off", "on"];
  if (options)
    return h(
      "select",
      { name },
      options.map((it) => h("option", { selected: it === value }, it)),
    );
  return name === "command"
    ? h("textarea", { name, rows: 3 }, value)
    : h("input", { name, value, autocapitalize: "off", spellcheck: "false" });
}

/** @param {Agent} agent */
export async function settings(agent) {
  /** @type {Record<string, string>} */
  const values = await order(agent, "settings");
  const controls = Object.entries(values).map(([name, value]) => control(name, value));
  // A control may tidy its value, which is no change of the person's.
  const shown = Object.fromEntries(controls.map((it) => [it.name, it.value]));
  const save = async () => {
    const changed = controls.filter((it) => it.value !== shown[it.name]);
    if (!changed.length) return toast("Nothing has changed.");
    /** @type {Record<string, string>} */
    const now = await order(agent, "set", {
      changes: Object.fromEntries(changed.map((it) => [it.name, it.value])),
    });
    for (const it of changed) {
      it.value = now[it.name];
      shown[it.name] = it.value;
    }
    toast("Saved.");
  };
  return form(
    { class: "settings" },
    save,
    h(
      "fieldset",
      { disabled: !mayWrite() },
      controls.map((it) => field(it.name, it, HINTS[it.name])),
    ),
    mayWrite() && h("div", { class: "actions end" }, h("button", { class: "primary" }, "Save")),
  );
}
