// Browser notifications, for what an agent would tell its terminal.

/** @import { AgentEvent } from "./types.js" */
import { toast } from "./dom.js";

/** A machine that was away fills in old events, which are no news. */
const STALE = 5 * 60000;

export const notifies = () =>
  "Notification" in window &&
  Notification.permission === "granted" &&
  localStorage.getItem("notify") !== "off";

export async function toggleNotifications() {
  if (!("Notification" in window) || !isSecureContext)
    throw new Error("This browser shows no notifications for this address.");
  localStorage.setItem("notify", notifies() ? "off" : "on");
  if ((await Notification.requestPermission()) !== "granted")
    throw new Error("The browser blocks notifications for this page.");
  toast(notifies() ? "You are notified while this page is open." : "Notifications are off.");
}

/** @param {AgentEvent} event */
export async function notify({ event, at, machine, agent, name, message }) {
  if (event !== "notice" || !notifies() || Date.now() - Date.parse(at) > STALE) return;
  const [title, options] = [
    name ?? agent,
    { body: `${message}`, tag: `${machine}:${agent}`, icon: "/icon.svg" },
  ];
  try {
    new Notification(title, options).onclick = () => {
      window.focus();
      location.hash = `#/agent/${options.tag}`;
    };
  } catch {
    const types = Reflect.get(window, "trustedTypes")?.createPolicy("notices", {
      createScriptURL: () => "/notices.js",
    });
    await navigator.serviceWorker.register(types?.createScriptURL("") ?? "/notices.js");
    (await navigator.serviceWorker.ready).showNotification(title, options);
  }
}
