// The page's frame: signing in, the bar, which view shows, and the keyboard.

/** @import { View } from "./types.js" */
import { maximised } from "./agent.js";
import { token } from "./api.js";
import { button, dialog, fill, h, icon, redraw } from "./dom.js";
import { connect, eventListeners, fleet, mayWrite } from "./fleet.js";
import { waitingAgents, waitingTasks } from "./inbox.js";
import { launch } from "./launch.js";
import { notifies, notify, toggleNotifications } from "./notify.js";
import { tunnel } from "./share.js";
import { setPassword, signInPage, signOut, useLink } from "./sign-in.js";
import { board } from "./tasks.js";
import { wall } from "./wall.js";

const OUT_OF_REACH = tunnel
  ? "The hub is out of reach, or this link has ended. Trying again…"
  : "The hub is out of reach. Trying again…";
const SHORTCUTS = [
  ["j  k", "Next and previous agent; Enter opens it"],
  ["i", "The inbox"],
  ["g  r", "Grid, rows"],
  ["/", "Filter"],
  ["n", "New agent"],
  ["a  b", "Agents, the task board"],
  ["t", "Type in the open agent; Ctrl+\\ leaves its terminal"],
  ["Esc", "Back"],
];

const [bar, banner, content] = [
  h("nav", { class: "bar" }),
  h("p", { class: "banner", role: "status" }),
  h("div", { class: "content" }),
];
/** @type {View | undefined} */
let view;
let [route, isDue, isSignedOut] = ["", false, false];

/** @param {string | null} theme */
function setTheme(theme) {
  if (theme) localStorage.setItem("theme", theme);
  document.documentElement.style.colorScheme = theme ?? "light dark";
}

const isDark = () =>
  (localStorage.getItem("theme") ??
    (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light")) === "dark";

const help = () =>
  dialog("Keys", () =>
    h(
      "dl",
      { class: "shortcuts" },
      SHORTCUTS.flatMap(([keys, what]) => [h("dt", {}, h("kbd", {}, keys)), h("dd", {}, what)]),
    ),
  );

function menu() {
  dialog("This browser", (close) => {
    /** @type {(label: string, work: () => unknown) => HTMLElement} */
    const item = (label, work) =>
      button(label, () => {
        close();
        return work();
      });
    return h(
      "div",
      { class: "menu" },
      item(isDark() ? "Light theme" : "Dark theme", () => setTheme(isDark() ? "light" : "dark")),
      item(notifies() ? "Turn notifications off" : "Turn notifications on", toggleNotifications),
      item("Keyboard shortcuts", help),
      fleet.access === "owner" && item("Set a password", setPassword),
      (tunnel || token.get() !== null) && item("Sign out", signOut),
    );
  });
}

function draw() {
  isDue = false;
  if (isSignedOut) return;
  banner.textContent = fleet.isLive ? "" : OUT_OF_REACH;
  if (!fleet.snapshots) return;
  const waiting = waitingAgents().length + waitingTasks().length;
  document.title = waiting ? `(${waiting}) Aye` : "Aye";
  const wanted = location.hash || "#/";
  if (wanted !== route) {
    view?.close?.();
    const key = wanted.match(/^#\/agent\/(\w+:\w+)$/)?.[1];
    [route, view] = [wanted, key ? maximised(key) : wanted === "#/tasks" ? board() : wall()];
    localStorage.setItem("route", route);
    fill(content, view.element);
  }
  const isTasks = route === "#/tasks";
  redraw(bar, [isTasks, waiting, fleet.access], () => [
    h("a", { class: "brand", href: "#/" }, h("img", { src: "/icon.svg", alt: "" }), h("span", {}, "Aye")),
    h(
      "a",
      { class: "page", href: "#/", "aria-current": !isTasks && "page", "data-key": "a" },
      "Agents",
      waiting > 0 && h("span", { class: "count" }, waiting),
    ),
    h("a", { class: "page", href: "#/tasks", "aria-current": isTasks && "page", "data-key": "b" }, "Tasks"),
    h("span", { class: "grow" }),
    mayWrite()
      ? button([icon("plus"), h("span", {}, "New agent")], launch, {
          class: "primary",
          "aria-label": "New agent",
          "data-key": "n",
        })
      : h("span", { class: "tag" }, "read-only"),
    button(icon("more"), menu, { class: "quiet square", "aria-label": "Menu" }),
  ]);
  view?.update();
}

/** A large fleet changes more often than is worth drawing. */
function changed() {
  if (!isDue) setTimeout(draw, 30 + fleet.agents.size / 20);
  isDue = true;
}

/** @param {KeyboardEvent} event */
function shortcut(event) {
  const { key, target } = event;
  if (
    event.ctrlKey ||
    event.metaKey ||
    event.altKey ||
    !(target instanceof HTMLElement) ||
    document.querySelector("dialog")
  )
    return;
  if (target.matches("input, textarea, select")) {
    if (key === "Escape" && !target.closest(".screen")) target.blur();
    return;
  }
  const names = [...document.querySelectorAll(":is(.tile, .row) a.name")];
  const step = names[names.indexOf(target) + (key === "j" ? 1 : -1)];
  const next = key === "i" ? document.querySelector(".ask a.name") : ["j", "k"].includes(key) ? step : null;
  const keyed = document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (key === "?") help();
  else if (next instanceof HTMLElement) next.focus();
  else if (keyed instanceof HTMLInputElement) keyed.focus();
  else if (keyed instanceof HTMLElement) keyed.click();
  else return;
  event.preventDefault();
}

setTheme(localStorage.getItem("theme"));
const problem = await useLink();
if (!location.hash) history.replaceState(null, "", localStorage.getItem("route") ?? "#/");
fill(document.body, bar, banner, content);
if (tunnel) banner.textContent = "Connecting…";
addEventListener("hashchange", () => (/token=|share=/.test(location.hash) ? location.reload() : draw()));
addEventListener("keydown", shortcut);
eventListeners.add(notify);
connect(changed, () => {
  isSignedOut = true;
  view?.close?.();
  if (!tunnel) token.set(null);
  signInPage(tunnel?.ended ?? problem);
});
