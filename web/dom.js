// Builds the page. Every string becomes a text node, so nothing that an agent says can become markup.

/** @typedef {Node | string | number | null | undefined | false} Child */

const ICONS = {
  grid: "M4 4h6v6H4zM14 4h6v6h-6zM4 14h6v6H4zM14 14h6v6h-6z",
  rows: "M4 6h16M4 12h16M4 18h16",
  plus: "M12 5v14M5 12h14",
  back: "M15 5l-7 7 7 7",
  expand: "M14 4h6v6M10 20H4v-6M20 4l-6 6M4 20l6-6",
  send: "M12 19V5M6 11l6-6 6 6",
  more: "M5 12h.1M12 12h.1M19 12h.1",
  stop: "M7 7h10v10H7z",
};

/**
 * @template {Element} E
 * @param {E} element
 * @param {Record<string, unknown>} attributes `onclick` and the like are listeners.
 * @param {(Child | Child[])[]} children
 */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function")
      element.addEventListener(name.slice(2), /** @type {EventListener} */ (value));
    else if (value !== false && value != null)
      element.setAttribute(name, value === true ? "" : String(value));
  }
  return fill(element, ...children);
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {(Child | Child[])[]} children
 */
export function fill(element, ...children) {
  const shown = children.flat().filter((child) => child !== false && child != null);
  element.replaceChildren(...shown.map((child) => (child instanceof Node ? child : String(child))));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Record<string, unknown>} attributes
 * @param {(Child | Child[])[]} children
 * @returns {HTMLElementTagNameMap[K]}
 */
export function h(tag, attributes = {}, ...children) {
  return build(document.createElement(tag), attributes, children);
}

/** @type {(tag: string, attributes: Record<string, unknown>, ...children: (Child | Child[])[]) => SVGElement} */
export const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @param {keyof typeof ICONS} name */
export const icon = (name) =>
  svg(
    "svg",
    { class: "icon", "data-icon": name, viewBox: "0 0 24 24", "aria-hidden": "true" },
    svg("path", { d: ICONS[name] }),
  );

const drawn = new WeakMap();

/**
 * Leaves an element alone while what it shows is the same, and else those of its children that are, so that they
 * keep their focus and selection, and a click that has begun on one still lands.
 * @param {Element} element
 * @param {unknown} facts
 * @param {() => (Child | Child[])[]} draw
 */
export function redraw(element, facts, draw) {
  const now = JSON.stringify(facts);
  if (drawn.get(element) === now) return;
  drawn.set(element, now);
  const [before, after] = [[...element.children], [...fill(h("div"), ...draw()).children]];
  arrange(
    element,
    after.map((child, index) => (before[index]?.isEqualNode(child) ? before[index] : child)),
  );
}

/**
 * Moves only what is out of place, since a moved element loses its focus.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  children.forEach((child, index) => {
    if (parent.children[index] !== child) parent.insertBefore(child, parent.children[index] ?? null);
  });
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @param {string} text */
export function toast(text, isBad = false) {
  const element = h("div", { class: `toast ${isBad ? "bad" : ""}`, role: isBad ? "alert" : "status" }, text);
  document.querySelector(".toast")?.remove();
  document.body.append(element);
  setTimeout(() => element.remove(), isBad ? 9000 : 3000);
}

/**
 * It is disabled while its work runs, and shows why that failed.
 * @param {Child | Child[]} label
 * @param {() => unknown} work
 * @param {Record<string, unknown>} attributes
 */
export function button(label, work, attributes = {}) {
  const element = h("button", { type: "button", ...attributes }, label);
  element.addEventListener("click", async () => {
    try {
      const done = work();
      element.disabled = done instanceof Promise;
      await done;
    } catch (error) {
      toast(messageOf(error), true);
    }
    element.disabled = false;
  });
  return element;
}

/**
 * It is not submitted twice at once, and keeps what was typed if its work fails.
 * @param {Record<string, unknown>} attributes
 * @param {(fields: Record<string, string>, form: HTMLFormElement) => Promise<unknown>} work
 * @param {(Child | Child[])[]} children
 */
export function form(attributes, work, ...children) {
  const problem = h("p", { class: "problem", role: "alert" });
  const element = h("form", attributes, ...children, problem);
  element.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (element.ariaBusy) return;
    [element.ariaBusy, problem.textContent] = ["true", ""];
    const fields = Object.fromEntries(
      [...new FormData(element)].map(([name, value]) => [name, String(value)]),
    );
    await work(fields, element).catch((error) => fill(problem, messageOf(error)));
    element.ariaBusy = null;
  });
  return element;
}

/** @type {(label: string, input: HTMLElement, hint?: string) => HTMLElement} */
export const field = (label, input, hint) =>
  h("div", { class: "field" }, h("label", {}, h("span", {}, label), input), hint && h("small", {}, hint));

/** @type {(title: string, content: (close: () => void) => Child | Child[]) => HTMLDialogElement} */
export function dialog(title, content) {
  const element = h("dialog", { "aria-label": title, closedby: "any", onclose: () => element.remove() });
  document.body.append(
    fill(
      element,
      h("h2", {}, title),
      content(() => element.close()),
    ),
  );
  // A stray click beside it must not throw away what was typed.
  element.addEventListener("input", () => element.setAttribute("closedby", "closerequest"));
  element.showModal();
  return element;
}

/** @type {(label: string, cancel: () => void, style?: string) => HTMLElement} */
export const choices = (label, cancel, style = "primary") =>
  h("div", { class: "actions end" }, button("Cancel", cancel), h("button", { class: style }, label));

/** @param {number} seconds */
export function span(seconds) {
  if (seconds < 60) return `${Math.max(0, Math.round(seconds))}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m`;
  return seconds < 172800 ? `${Math.floor(seconds / 3600)}h` : `${Math.floor(seconds / 86400)}d`;
}

/** @param {string} since */
export const age = (since) => h("time", { datetime: since }, span((Date.now() - Date.parse(since)) / 1000));

setInterval(() => {
  for (const time of document.querySelectorAll("time")) fill(time, age(time.dateTime).textContent);
}, 5000);

/** @param {string} path */
export const lastPart = (path) => path.split(/[\\/]/).findLast(Boolean) ?? path;
