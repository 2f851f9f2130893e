// The metric of each round, and a line for the best so far.

/** @import { Report } from "./types.js" */
import { h, svg } from "./dom.js";

const [WIDTH, HEIGHT, LEFT, EDGE, BOTTOM] = [400, 170, 52, 12, 24];

/** @param {number} value */
export const figure = (value) => value.toLocaleString("en", { maximumSignificantDigits: 5 });

/** @param {Report} report */
export function chart({ metric, rounds, left_out }) {
  if (!metric) return null;
  const start = { round: 0, outcome: "baseline", metric: metric.baseline, best: metric.baseline };
  const all = left_out ? rounds : [start, ...rounds];
  const values = all.flatMap((it) => [it.metric, it.best]).filter((it) => it !== null);
  if (!values.length) return null;
  const [low, high, first, last] = [
    Math.min(...values),
    Math.max(...values),
    all[0].round,
    all[all.length - 1].round,
  ];
  /** @param {number} round */
  const x = (round) => LEFT + ((round - first) / (last - first || 1)) * (WIDTH - LEFT - EDGE);
  /** @param {number} value */
  const y = (value) => EDGE + (high === low ? 0.5 : (high - value) / (high - low)) * (HEIGHT - EDGE - BOTTOM);
  const steps = all.flatMap(({ round, best }) => (best === null ? [] : [[x(round), y(best)]]));
  const line = steps.map(([x, y], index) => (index ? `H${x}V${y}` : `M${x} ${y}`)).join("");
  const caption = `${metric.command} (${metric.goal === "min" ? "lower" : "higher"} is better)`;
  return h(
    "figure",
    { class: "chart" },
    svg(
      "svg",
      { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `Chart of ${caption}` },
      [...new Set([low, (low + high) / 2, high])].flatMap((value) => [
        svg("line", { x1: LEFT, x2: WIDTH - EDGE, y1: y(value), y2: y(value) }),
        svg("text", { x: LEFT - 8, y: y(value) + 4, "text-anchor": "end" }, figure(value)),
      ]),
      svg("text", { x: LEFT, y: HEIGHT - 4 }, first ? `round ${first}` : "start"),
      last > first && svg("text", { x: WIDTH - EDGE, y: HEIGHT - 4, "text-anchor": "end" }, `round ${last}`),
      svg("path", { d: line }),
      all.map(
        ({ round, outcome, metric }) =>
          metric !== null &&
          svg(
            "circle",
            { cx: x(round), cy: y(metric), r: all.length > 60 ? 2 : 3.5, "data-state": outcome },
            svg("title", {}, `Round ${round}: ${figure(metric)}, ${outcome}`),
          ),
      ),
    ),
    h("figcaption", {}, caption),
  );
}
