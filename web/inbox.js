// The agents and tasks that wait for a person.

/** @import { Agent, Ask, Machine, Project, View } from "./types.js" */
import { api, order } from "./api.js";
import { arrange, button, form, h, lastPart } from "./dom.js";
import { fleet, isReachable, mayWrite, nameOf, sorted } from "./fleet.js";
import { badge, linkTo, place } from "./parts.js";

const SHOWN = 30;
/** A card that has just come or moved takes no click, which was meant for what stood there before. */
const SETTLE = 600;

export const waitingAgents = () =>
  sorted(true).filter((it) => ["needs_input", "failed"].includes(it.state) && isReachable(it));

export const waitingTasks = () =>
  [...fleet.machines.values()]
    .filter((machine) => machine.online)
    .flatMap((machine) =>
      machine.projects.flatMap((project) => project.asks.map((ask) => ({ machine, project, ask }))),
    );

/**
 * Claude lists a text field among its options, and it cannot be picked while it is empty.
 * @param {string} label
 */
const isField = (label) => /^(\[.\] )?Type something( else)?\.?$/.test(label);

/**
 * A label wins over a number, so the number is padded until it is no option's label.
 * @type {(index: number, options: string[]) => string}
 */
function numberOf(index, options) {
  let number = `${index + 1}`;
  while (options.some((label) => label.endsWith(number))) number = `0${number}`;
  return number;
}

/** @param {Agent} agent */
function answers(agent) {
  const { asking, held, options } = agent;
  if (agent.doing?.startsWith("paused") && !held && !options.length) {
    return [button("Go on", () => order(agent, "set", { changes: { paused: "off" } }), { class: "primary" })];
  }
  const deny = button("Deny", () => order(agent, "deny", { asking }));
  if (held) return [button("Approve", () => order(agent, "approve", { asking }), { class: "primary" }), deny];
  const picks = options.flatMap((label, index) =>
    isField(label)
      ? []
      : button(label, () => order(agent, "approve", { asking, option: numberOf(index, options) }), {
          class: "option",
        }),
  );
  // Claude's boxes only toggle, and the right arrow leads on to the next question or to Submit.
  if (agent.cli === "claude" && options.some((label) => /^\[.\] /.test(label)))
    picks.push(button("Next", () => order(agent, "press", { asking, keys: "\x1b[C" }), { class: "primary" }));
  return picks.length ? [...picks, deny] : [];
}

/** @param {Agent} agent */
const agentCard = (agent) =>
  h(
    "article",
    { class: "ask", "aria-label": nameOf(agent) },
    h(
      "header",
      {},
      h("a", { class: "name", href: linkTo(agent) }, nameOf(agent)),
      place(agent),
      badge(agent),
    ),
    h(
      "p",
      {},
      agent.held ? `The guard holds this, since ${agent.held.reason}.` : (agent.question ?? agent.why),
    ),
    agent.held && h("pre", {}, agent.held.act),
    h("fieldset", { class: "actions" }, mayWrite() && answers(agent)),
    mayWrite() && agent.options.some(isField) && h("small", {}, "For another answer, type in its terminal."),
  );

/** @param {{machine: Machine, project: Project, ask: Ask}} waiting */
function taskCard({ machine, project, ask }) {
  /** @param {string} text */
  const answer = (text) =>
    api(`machines/${machine.id}/task`, { root: project.root, action: "answer", id: ask.id, text });
  const typed = h("input", {
    name: "text",
    required: true,
    placeholder: "Your answer",
    "aria-label": `Answer to ${ask.id}`,
  });
  return h(
    "article",
    { class: "ask", "aria-label": ask.id },
    h(
      "header",
      {},
      h("a", { class: "name", href: "#/tasks" }, `${ask.id} ${ask.summary}`),
      h("span", { class: "place" }, lastPart(project.root)),
    ),
    ask.question !== null && h("p", {}, ask.question),
    ask.link !== null &&
      /^https?:\/\//i.test(ask.link) &&
      h("a", { href: ask.link, target: "_blank", rel: "noreferrer" }, ask.link),
    mayWrite() &&
      h(
        "fieldset",
        { class: "actions" },
        ask.options.map((option) => button(option, () => answer(option), { class: "option" })),
        form({ class: "inline" }, ({ text }) => answer(text), typed, h("button", {}, "Answer")),
      ),
  );
}

/**
 * @param {string} [only] An agent's key.
 * @returns {View}
 */
export function inbox(only) {
  const [count, list] = [h("span", { class: "count" }), h("div", { class: "asks" })];
  const element = h(
    "section",
    { class: "inbox", "aria-label": "Inbox" },
    !only && h("h2", {}, "Needs you", count),
    list,
  );
  /** @type {Map<string, HTMLElement>} */
  let cards = new Map();
  const update = () => {
    const agents = waitingAgents().filter((it) => !only || it.key === only);
    const wanted = [
      ...agents.map((it) => ({
        id: `${it.key} ${it.asking} ${it.why} ${it.doing}`,
        make: () => agentCard(it),
      })),
      ...(only ? [] : waitingTasks()).map((it) => ({
        id: JSON.stringify([it.machine.id, it.project.root, it.ask]),
        make: () => taskCard(it),
      })),
    ];
    const before = [...cards.keys()];
    cards = new Map(wanted.slice(0, SHOWN).map(({ id, make }) => [id, cards.get(id) ?? make()]));
    arrange(list, [...cards.values()]);
    [...cards].forEach(([id, card], index) => {
      const buttons = card.querySelector("fieldset");
      if (!buttons || before[index] === id || buttons.contains(document.activeElement)) return;
      buttons.disabled = true;
      setTimeout(() => buttons.removeAttribute("disabled"), SETTLE);
    });
    [element.hidden, count.textContent] = [wanted.length === 0, `${wanted.length}`];
  };
  return { element, update };
}
