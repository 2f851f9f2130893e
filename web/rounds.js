// A loop's history by round, with its cost and its metric.

/** @import { Agent, Report, Round } from "./types.js" */
import { order } from "./api.js";
import { chart, figure } from "./chart.js";
import { h, span } from "./dom.js";

/** @type {(label: string, value: string | null) => HTMLElement | false} */
const stat = (label, value) => value !== null && h("div", {}, h("dt", {}, label), h("dd", {}, value));

/** @param {number | null} cost */
const dollars = (cost) => (cost === null ? null : `$${cost.toFixed(2)}`);

/** @param {Round} it */
function round(it) {
  const facts = [
    it.changes?.files ? `+${it.changes.added} −${it.changes.removed}` : null,
    span(it.active_seconds),
    dollars(it.cost),
  ];
  return h(
    "details",
    { id: `round-${Number(it.round)}`, class: "round" },
    h(
      "summary",
      {},
      h("b", {}, `Round ${it.round}`),
      h("span", { class: "badge", "data-state": it.outcome }, it.outcome),
      it.metric !== null && h("span", {}, figure(it.metric)),
      h("small", {}, facts.filter(Boolean).join(" · ")),
    ),
    h("pre", {}, it.said || "It has said nothing yet."),
    it.feedback !== "" && h("pre", { class: "feedback" }, it.feedback),
  );
}

/** @param {Agent} agent */
export async function rounds(agent) {
  /** @type {Report} */
  const report = await order(agent, "report");
  const { metric, tokens } = report;
  return h(
    "div",
    {},
    h(
      "dl",
      { class: "stats" },
      stat("Best", metric?.best == null ? null : figure(metric.best)),
      stat("At work", span(report.active_seconds)),
      stat("Cost", dollars(report.cost)),
      stat("Tokens", tokens === null ? null : tokens.toLocaleString("en", { notation: "compact" })),
    ),
    chart(report),
    report.rounds.toReversed().map(round),
    report.left_out > 0 && h("small", {}, `\`ay report\` has ${report.left_out} earlier rounds.`),
  );
}
