// All agents, as a grid of terminals or as rows.

/** @import { Agent, View } from "./types.js" */
import { arrange, button, fill, h, icon, redraw } from "./dom.js";
import { fleet, mayWrite, nameOf, sorted } from "./fleet.js";
import { inbox } from "./inbox.js";
import { askToStop, badge, doing, linkTo, place, progress } from "./parts.js";
import { Screen } from "./terminal.js";

const PAGE = 48;

/**
 * @param {Agent} agent
 * @returns {Node[]}
 */
function summary(agent) {
  const name = nameOf(agent);
  const stop =
    mayWrite() &&
    agent.state !== "exited" &&
    button(icon("stop"), () => askToStop(agent), {
      class: "quiet square",
      "aria-label": `Stop ${name}`,
      title: "Stop",
    });
  return [
    h("div", { class: "title" }, h("a", { class: "name", href: linkTo(agent) }, name), place(agent)),
    badge(agent),
    h("span", { class: "doing" }, doing(agent)),
    progress(agent) ?? h("span", { class: "progress" }),
    h(
      "span",
      { class: "tools" },
      stop,
      h(
        "a",
        {
          class: "button quiet square",
          href: linkTo(agent),
          "aria-label": `Maximise ${name}`,
          title: "Maximise",
        },
        icon("expand"),
      ),
    ),
  ];
}

/**
 * @param {string} key
 * @param {boolean} hasScreen
 * @returns {View}
 */
function card(key, hasScreen) {
  const [header, screen] = [h("header"), hasScreen ? new Screen(key, true) : undefined];
  const element = h("article", { class: hasScreen ? "tile" : "row" }, header, screen?.element);
  const update = () => {
    const agent = fleet.agents.get(key);
    if (!agent) return;
    [element.ariaLabel, element.dataset.state] = [nameOf(agent), agent.state];
    redraw(header, [agent, fleet.machines.size, fleet.machines.get(agent.machine)?.online], () =>
      summary(agent),
    );
    screen?.update();
  };
  return { element, update, close: () => screen?.close() };
}

/** @returns {View} */
export function wall() {
  const asks = inbox();
  const search = h("input", {
    type: "search",
    placeholder: "Filter",
    "aria-label": "Filter",
    "data-key": "/",
    oninput: () => update(),
  });
  const [counts, switches, living, ended, rest] = [
    h("p", { class: "counts" }),
    h("div", { class: "switch" }),
    h("div"),
    h("div", { class: "rows" }),
    h("div", { class: "actions" }),
  ];
  const [endedTitle, empty] = [h("summary"), h("div", { class: "empty" })];
  const past = h("details", { class: "ended", ontoggle: () => update() }, endedTitle, ended);
  const element = h(
    "main",
    { class: "wall" },
    asks.element,
    h("div", { class: "toolbar" }, h("h2", {}, "Agents"), counts, search, switches),
    living,
    empty,
    past,
    rest,
  );
  let [cards, most] = [/** @type {Map<string, View>} */ (new Map()), PAGE];

  /** @type {(view: "grid" | "rows", label: string, present: string) => HTMLElement} */
  const choice = (view, label, present) =>
    button(
      icon(view),
      () => {
        localStorage.setItem("view", view);
        update();
      },
      {
        class: "square",
        "aria-label": label,
        title: label,
        "aria-pressed": `${view === present}`,
        "data-key": view[0],
      },
    );

  function update() {
    asks.update();
    const view = localStorage.getItem("view") ?? (innerWidth < 700 ? "rows" : "grid");
    const word = search.value.trim().toLowerCase();
    /** @param {Agent} it */
    const fits = (it) =>
      [it.id, it.name, it.cli, it.cwd, it.prompt, it.state, fleet.machines.get(it.machine)?.name]
        .join(" ")
        .toLowerCase()
        .includes(word);
    // A terminal must not move under the hand that is about to type in it.
    const agents = sorted(view === "rows").filter(fits);
    const [alive, gone] = [
      agents.filter((it) => it.state !== "exited"),
      agents.filter((it) => it.state === "exited"),
    ];
    const before = cards;
    cards = new Map();
    /** @type {(agents: Agent[], hasScreen: boolean) => HTMLElement[]} */
    const shown = (agents, hasScreen) =>
      agents.slice(0, most).map(({ key }) => {
        const one = before.get(`${key} ${hasScreen}`) ?? card(key, hasScreen);
        cards.set(`${key} ${hasScreen}`, one);
        one.update();
        return one.element;
      });
    living.className = view;
    arrange(living, shown(alive, view === "grid"));
    arrange(ended, shown(past.open ? gone : [], false));
    for (const [id, one] of before) if (!cards.has(id)) one.close?.();

    const online = [...fleet.machines.values()].filter((it) => it.online).length;
    const running = alive.filter((it) => fleet.machines.get(it.machine)?.online);
    const working = running.filter((it) => it.state === "busy").length;
    fill(
      counts,
      `${running.length} running · ${working} working`,
      alive.length > running.length && ` · ${alive.length - running.length} offline`,
      fleet.machines.size > 1 && ` · ${online} of ${fleet.machines.size} machines online`,
    );
    fill(endedTitle, `Ended (${gone.length})`);
    [past.hidden, empty.hidden] = [gone.length === 0, alive.length > 0];
    redraw(empty, word, () =>
      word
        ? [h("p", {}, "No running agent fits that.")]
        : [
            h("h3", {}, "No agent is running"),
            h("p", {}, "Start one here, or in a terminal. It shows up by itself."),
            h("code", {}, 'ay claude -d "fix the tests"'),
          ],
    );
    redraw(switches, view, () => [choice("grid", "Grid", view), choice("rows", "Rows", view)]);
    const more = () => {
      most += PAGE;
      update();
    };
    const hasMore = Math.max(alive.length, past.open ? gone.length : 0) > most;
    redraw(rest, hasMore, () => [hasMore && button("Show more", more)]);
  }
  const close = () => {
    for (const one of cards.values()) one.close?.();
  };
  return { element, update, close };
}
