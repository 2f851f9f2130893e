// One agent, maximised: its terminal, and beside it what it has done.

/** @import { Agent, AgentEvent, View } from "./types.js" */
import { api, order } from "./api.js";
import { changes } from "./changes.js";
import { button, fill, h, icon, messageOf, redraw } from "./dom.js";
import { eventListeners, fleet, isReachable, mayWrite, nameOf } from "./fleet.js";
import { inbox } from "./inbox.js";
import { askToStop, badge, composer, place, progress } from "./parts.js";
import { rounds } from "./rounds.js";
import { settings } from "./settings.js";
import { Screen } from "./terminal.js";

/** A phone's keyboard lacks these. */
const KEYS = { Esc: "\x1b", Tab: "\t", "↑": "\x1b[A", "↓": "\x1b[B", Enter: "\r", "Ctrl+C": "\x03" };
const PLAIN = ["version", "at", "agent", "name", "event", "machine", "number"];

/** @param {Agent} agent */
async function transcript(agent) {
  /** @type {{text: string}} */
  const { text } = await order(agent, "text?lines=2000");
  return h("pre", { class: "transcript" }, text);
}

/** @param {Agent} agent */
async function events(agent) {
  /** @type {AgentEvent[]} */
  const all = await api(`events?agent=${agent.key}`);
  /** @param {AgentEvent} event */
  const details = (event) =>
    Object.entries(event)
      .filter(([name, value]) => !PLAIN.includes(name) && value !== null)
      .map(([name, value]) => (typeof value === "string" ? value : `${name} ${JSON.stringify(value)}`))
      .join(", ");
  return h(
    "ol",
    { class: "events" },
    all
      .reverse()
      .map((event) =>
        h(
          "li",
          {},
          h("small", {}, new Date(event.at).toLocaleTimeString()),
          h("b", {}, `${event.event}`.replace("_", " ")),
          h("span", {}, details(event)),
        ),
      ),
  );
}

/** @type {Record<string, (agent: Agent) => Promise<HTMLElement>>} */
const PANELS = { Rounds: rounds, Changes: changes, Settings: settings, Text: transcript, Events: events };

/** @param {Agent} agent */
function tabsOf(agent) {
  const isLoop = agent.round !== null;
  return [
    isLoop && "Rounds",
    "Changes",
    isLoop && agent.state !== "exited" && "Settings",
    "Text",
    "Events",
  ].filter((it) => it !== false);
}

/**
 * @param {string} key
 * @returns {View}
 */
export function maximised(key) {
  const [header, stage, controls] = [
    h("header"),
    h("div", { class: "stage" }),
    h("div", { class: "controls" }),
  ];
  const [tabs, panel, asks] = [
    h("div", { class: "tabs", role: "tablist" }),
    h("div", { class: "panel", role: "tabpanel" }),
    inbox(key),
  ];
  const element = h(
    "main",
    { class: "maximised" },
    header,
    asks.element,
    tabs,
    h("div", { class: "console" }, stage, controls),
    panel,
  );
  /** @type {Screen | undefined} */
  let screen;
  let [shown, loads, timer] = ["", 0, 0];

  /** @type {(agent: Agent, tab: string) => Promise<void>} */
  async function load(agent, tab) {
    const [turn, top] = [++loads, panel.scrollTop];
    const content = await PANELS[tab](agent).catch((error) => h("p", { class: "empty" }, messageOf(error)));
    if (turn !== loads) return;
    const isAgain = panel.ariaLabel === tab;
    // What the person has unfolded stays so.
    for (const { id, open } of panel.querySelectorAll("details"))
      content.querySelector(`#${id}`)?.toggleAttribute("open", open);
    fill(panel, content).ariaLabel = tab;
    panel.scrollTop = isAgain ? top : tab === "Text" ? panel.scrollHeight : 0;
  }

  /** @param {AgentEvent} event */
  function refresh(event) {
    if (`${event.machine}:${event.agent}` !== key || timer) return;
    timer = window.setTimeout(() => {
      timer = 0;
      // The person may be editing them.
      if (!shown.startsWith("Settings")) shown = "";
      update();
    }, 1000);
  }

  /** @param {Agent} agent */
  function keys(agent) {
    const fit = button(
      "Fit",
      () => {
        if (!screen) return;
        screen.fits = !screen.fits;
        fit.ariaPressed = `${screen.fits}`;
        screen.update();
      },
      { "aria-pressed": "false", title: "Give the agent this window's size" },
    );
    const presses = Object.entries(KEYS).map(([label, keys]) =>
      button(label, () => order(agent, "press", { keys })),
    );
    return h(
      "div",
      { class: "keys" },
      button("Type", () => screen?.focus(), { "data-key": "t", title: "Ctrl+\\ leaves the terminal" }),
      fit,
      presses,
    );
  }

  function update() {
    const agent = fleet.agents.get(key);
    const back = h(
      "a",
      { class: "button quiet square", href: "#/", "aria-label": "Back", "data-key": "Escape" },
      icon("back"),
    );
    element.classList.toggle("missing", !agent);
    if (!agent) return redraw(header, null, () => [back, h("h2", {}, "This agent is not on the hub")]);
    const [isAlive, mayAct] = [agent.state !== "exited", mayWrite() && isReachable(agent)];
    redraw(header, [agent, mayAct], () => [
      back,
      h("div", { class: "title" }, h("h2", { class: "name" }, nameOf(agent)), place(agent)),
      badge(agent),
      progress(agent),
      mayAct &&
        (isAlive
          ? button("Stop", () => askToStop(agent))
          : button("Resume", () => order(agent, "restart", {}))),
    ]);
    asks.update();
    redraw(stage, isAlive, () => {
      screen?.close();
      screen = isAlive ? new Screen(key, false) : undefined;
      return [
        screen?.element ?? h("div", { class: "empty" }, h("h3", {}, "It has ended"), h("p", {}, agent.why)),
      ];
    });
    redraw(controls, isAlive && mayWrite(), () =>
      isAlive && mayWrite() ? [keys(agent), composer(agent)] : [],
    );
    screen?.update();

    const [names, chosen] = [tabsOf(agent), sessionStorage.getItem("tab") ?? "Terminal"];
    const tab = names.includes(chosen) ? chosen : names[0];
    // A narrow window shows either the terminal or a panel.
    element.dataset.shows = names.includes(chosen) || !isAlive ? "panel" : "terminal";
    /** @param {string} name */
    const choose = (name) =>
      button(
        name,
        () => {
          sessionStorage.setItem("tab", name);
          update();
        },
        { role: "tab", "aria-selected": `${name === tab || name === chosen}`, "data-tab": name },
      );
    redraw(tabs, [names, tab, chosen], () => ["Terminal", ...names].map(choose));
    const wanted = `${tab} ${tab === "Settings" || fleet.snapshots}`;
    if (wanted !== shown) load(agent, tab);
    shown = wanted;
  }

  eventListeners.add(refresh);
  const close = () => {
    eventListeners.delete(refresh);
    clearTimeout(timer);
    screen?.close();
  };
  return { element, update, close };
}
