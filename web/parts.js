// What several views show of an agent.

/** @import { Agent } from "./types.js" */
import { order } from "./api.js";
import { age, choices, dialog, form, h, icon, lastPart, toast } from "./dom.js";
import { fleet, nameOf } from "./fleet.js";

/** @type {Record<string, string>} */
const WORDS = { needs_input: "needs you", busy: "working", dialog: "answering", exited: "ended" };

/** @param {Agent} agent */
export const linkTo = (agent) => `#/agent/${agent.key}`;

/** @param {Agent} agent */
export function badge(agent) {
  const state =
    fleet.machines.get(agent.machine)?.online || agent.state === "exited" ? agent.state : "offline";
  return h(
    "span",
    { class: "badge", "data-state": state },
    WORDS[state] ?? state,
    state !== "offline" && age(agent.state_since),
  );
}

/** @param {Agent} agent */
export function place(agent) {
  const machine = fleet.machines.size > 1 && fleet.machines.get(agent.machine)?.name;
  const parts = [agent.name && agent.cli, machine, agent.branch ?? lastPart(agent.cwd)];
  return h("span", { class: "place", title: agent.cwd }, parts.filter(Boolean).join(" · "));
}

/** @param {Agent} agent */
export function progress({ round, loops }) {
  if (round === null) return null;
  const bar = loops !== null && h("progress", { max: loops, value: round, "aria-hidden": "true" });
  return h("span", { class: "progress" }, bar, loops === null ? `round ${round}` : `round ${round}/${loops}`);
}

/** @param {Agent} agent */
export function doing(agent) {
  const waits = ["needs_input", "failed", "limited", "exited"].includes(agent.state);
  const words =
    agent.question ?? (waits ? agent.why : agent.doing === "working" ? null : agent.doing) ?? agent.prompt;
  return `${agent.queued && agent.state !== "exited" ? `${agent.queued} queued · ` : ""}${words ?? "No task yet"}`;
}

/** @param {Agent} agent */
export const askToStop = (agent) =>
  dialog(`Stop ${nameOf(agent)}?`, (close) =>
    form(
      {},
      () => order(agent, "stop", {}).then(close),
      h("p", {}, "It ends with every process that it started. Its files and its conversation are kept."),
      choices("Stop", close, "danger"),
    ),
  );

/** @param {Agent} agent */
export function composer(agent) {
  const text = h("textarea", {
    name: "text",
    rows: 1,
    required: true,
    placeholder: "Send a message",
    "aria-label": `Message to ${nameOf(agent)}`,
  });
  const send = async () => {
    const sent = text.value;
    await order(agent, "send", { text: sent });
    if (text.value === sent) text.value = "";
    toast("Sent. It is typed as soon as that is safe.");
  };
  const element = form(
    { class: "composer" },
    send,
    text,
    h("button", { class: "primary square", "aria-label": "Send" }, icon("send")),
  );
  text.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    element.requestSubmit();
  });
  return element;
}
