// A channel as a chat panel, in a shadow root. Nothing here parses HTML, so messages stay text.

/** @import { AyChannel, Message } from "./channels.js" */
import { STYLE } from "./widget-style.js";

const PAGE = 200;
const SHORT_KEY = 12;
/** After drawing it rests this many times as long, which leaves a catch-up most of the time. */
const REST = 9;
const TIME = new Intl.DateTimeFormat([], { timeStyle: "short" });
const DAY_AND_TIME = new Intl.DateTimeFormat([], { dateStyle: "short", timeStyle: "short" });

/** @type {<K extends keyof HTMLElementTagNameMap>(tag: K, properties: Partial<HTMLElementTagNameMap[K]>, ...children: (Node | string)[]) => HTMLElementTagNameMap[K]} */
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** @type {(message: Message, own: string) => HTMLElement} */
function row({ author, name, role, ms, text }, own) {
  const when = new Date(ms);
  const isToday = when.toDateString() === new Date().toDateString();
  const time = Number.isNaN(when.getTime()) ? "" : (isToday ? TIME : DAY_AND_TIME).format(when);
  const heading = make(
    "div",
    { className: "who" },
    make("b", { dir: "auto" }, name),
    role === "agent" ? make("i", {}, "agent") : "",
    make("code", { title: author }, author.slice(0, SHORT_KEY)),
    make("time", {}, time),
  );
  return make(
    "li",
    { className: `${role} ${author === own ? "own" : ""}` },
    heading,
    make("p", { dir: "auto" }, text),
  );
}

class Thread {
  #list = make("ol", { role: "log", ariaLabel: "Messages" });
  #earlier = make("button", { className: "earlier", hidden: true }, "Show earlier messages");
  element = make("div", { className: "thread", tabIndex: 0 }, this.#earlier, this.#list);
  /** @type {Map<string, HTMLElement>} */
  #rows = new Map();
  #limit = PAGE;
  #channel;

  /** @param {AyChannel} channel */
  constructor(channel) {
    this.#channel = channel;
    this.#earlier.onclick = () => {
      this.#limit += PAGE;
      this.draw();
    };
  }

  /** Rows that stay are not touched, so a selection lasts, and a screen reader reads only what is new. */
  async draw(goesToTheEnd = false) {
    const [messages, { element }] = [await this.#channel.messages(this.#limit + 1), this];
    const follows = goesToTheEnd || element.scrollHeight - element.scrollTop - element.clientHeight < 40;
    const wanted = messages.slice(-this.#limit);
    const rows = new Map(wanted.map((it) => [it.id, this.#rows.get(it.id) ?? row(it, this.#channel.author)]));
    for (const [id, old] of this.#rows) if (!rows.has(id)) old.remove();
    let next = this.#list.firstChild;
    for (const one of rows.values())
      if (one === next) next = one.nextSibling;
      else this.#list.insertBefore(one, next);
    [this.#rows, this.#earlier.hidden] = [rows, messages.length === wanted.length];
    if (follows) element.scrollTop = element.scrollHeight;
  }
}

/** @type {(channel: AyChannel, parent: Element | null, options: {open?: boolean, title?: string}) => HTMLElement} */
export function mountWidget(channel, parent, { open = false, title = "Chat" }) {
  const thread = new Thread(channel);
  const status = make("span", { className: "status", role: "status" });
  const problem = make("p", { className: "problem", role: "alert" });
  const name = make("input", { ariaLabel: "Your name", maxLength: 64 });
  const key = make("code", {});
  const text = make("textarea", { ariaLabel: "Message", placeholder: "Message", rows: 1 });
  const invite = make("input", {
    ariaLabel: "Invite",
    placeholder: "ay://ch/…",
    type: "password",
    required: true,
    autocomplete: "off",
  });
  const joining = make(
    "form",
    { className: "join", hidden: true },
    make("p", {}, "This channel is private. Paste its invite to join."),
    invite,
    make("button", {}, "Join"),
  );
  const writing = make(
    "form",
    { className: "write", hidden: true },
    make("div", { className: "me" }, "You are", name, key),
    text,
    make("button", {}, "Send"),
  );
  const shut = make("button", { className: "shut", ariaLabel: "Close", hidden: !!parent }, "×");
  const panel = make(
    "section",
    { ariaLabel: title },
    make("header", {}, make("h2", {}, title), status, shut),
    thread.element,
    joining,
    problem,
    writing,
  );
  const unread = make("span", { className: "unread" });
  const bubble = make(
    "button",
    { className: "bubble", ariaLabel: "Open chat", hidden: !!parent },
    make("span", { className: "icon" }),
    unread,
  );

  /** @param {boolean} isOpen */
  const show = (isOpen) => {
    [panel.hidden, bubble.hidden, unread.textContent] = [!isOpen, isOpen, ""];
    thread.element.scrollTop = thread.element.scrollHeight;
  };
  /** @param {unknown} error */
  const complain = (error) => {
    problem.textContent = error instanceof Error ? error.message : String(error);
  };
  const drawStatus = () => {
    const count = channel.peerCount();
    status.textContent = count ? `${count} connected` : channel.problem ? "offline" : "nobody else is here";
    status.classList.toggle("live", count > 0);
    problem.textContent = channel.problem && `${channel.problem} What you write goes out later.`;
  };
  /** @param {string} [given] */
  const begin = async (given) => {
    await channel.start(given);
    [joining.hidden, writing.hidden, thread.element.hidden, invite.value] = [true, false, false, ""];
    [name.value, key.textContent, key.title] = [
      channel.name,
      channel.author.slice(0, SHORT_KEY),
      channel.author,
    ];
    drawStatus();
    await thread.draw(true);
  };
  let [isDue, restedAt] = [false, 0];
  const redraw = async () => {
    isDue = false;
    const began = performance.now();
    await thread.draw();
    restedAt = performance.now() + REST * (performance.now() - began);
  };
  channel.on("peers", drawStatus).on("error", complain);
  // The page's script may bring the secret.
  channel.on("ready", () => !joining.hidden && begin().catch(complain));
  channel.on("message", () => {
    if (panel.hidden) unread.textContent = String(Math.min(99, Number(unread.textContent) + 1));
    if (isDue) return;
    isDue = true;
    setTimeout(() => requestAnimationFrame(redraw), restedAt - performance.now());
  });

  bubble.onclick = () => {
    show(true);
    (joining.hidden ? text : invite).focus();
  };
  shut.onclick = () => {
    show(false);
    bubble.focus();
  };
  name.onchange = () => channel.rename(name.value.trim()).catch(complain);
  joining.onsubmit = (event) => {
    event.preventDefault();
    begin(invite.value).then(() => text.focus(), complain);
  };
  writing.onsubmit = async (event) => {
    event.preventDefault();
    const written = text.value;
    if (!written.trim()) return;
    text.value = "";
    try {
      await channel.send(written.trimEnd());
      drawStatus();
      await thread.draw(true);
    } catch (error) {
      text.value = written + text.value;
      complain(error);
    }
  };
  panel.onkeydown = (event) => {
    // The page's own shortcuts would take these keys for theirs.
    event.stopPropagation();
    if (event.key === "Escape" && !parent) shut.click();
    if (event.key !== "Enter" || event.target !== text || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    writing.requestSubmit();
  };

  const host = make("div", { className: "aye-channel" });
  const [root, sheet] = [host.attachShadow({ mode: "open" }), new CSSStyleSheet()];
  sheet.replaceSync(STYLE);
  root.adoptedStyleSheets = [sheet];
  root.append(make("div", { className: parent ? "embedded" : "floating" }, panel, bubble));
  (parent ?? document.body).append(host);
  show(open || !!parent);
  begin().catch((error) => {
    if (error?.name === "NoSecret") [joining.hidden, thread.element.hidden] = [false, true];
    else complain(error);
  });
  return host;
}
