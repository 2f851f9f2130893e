// An agent's live terminal. Its bytes flow only while it is in sight, and it takes keys only while it has the focus.

/** @import { Output } from "./types.js" */
import { h } from "./dom.js";
import { fleet, isReachable, mayWrite, watch } from "./fleet.js";
import { Terminal } from "./vendor/xterm.js";

const FONT = 'ui-monospace, "SF Mono", Menlo, Consolas, "DejaVu Sans Mono", monospace';
/** A cell's size, for a font of one pixel. */
const CELL = { width: 0.605, height: 1.2 };
const LARGEST_FONT = 14;
const SMALLEST_FONT = 10;
/** Aye cannot read a CLI's dialogs in less. */
const SMALLEST = { columns: 40, rows: 24 };
/** Bytes that xterm.js has yet to draw. Past this, a fresh snapshot is quicker. */
const BACKLOG = 4 << 20;

export class Screen {
  #terminal = new Terminal({
    fontFamily: FONT,
    scrollback: 2000,
    cursorInactiveStyle: "none",
    theme: { background: "#11151c", foreground: "#dde3ec" },
    // An agent must not be able to put a link under a click that was meant to focus.
    linkHandler: { activate() {} },
  });
  /** @type {ReturnType<typeof watch> | undefined} */
  #stream;
  #mode = "";
  #isInSight = false;
  #isFocused = false;
  #backlog = 0;
  #retry = 0;
  #closed = new AbortController();
  #note = h("div", { class: "screen-note" });
  #host = h("div", { class: "screen-host" });
  element = h("div", { class: "screen" }, this.#host, this.#note);
  /** The agent takes this element's size, and not the other way round. */
  fits = false;

  /**
   * @param {string} key
   * @param {boolean} isTile It shows the last rows that have text, across its whole width.
   */
  constructor(key, isTile) {
    this.key = key;
    this.isTile = isTile;
    const sight = new IntersectionObserver((entries) => {
      this.#isInSight = entries.at(-1)?.isIntersecting ?? false;
      this.update();
    });
    const resized = new ResizeObserver(() => this.#layOut());
    for (const observer of [sight, resized]) {
      observer.observe(this.element);
      this.#closed.signal.addEventListener("abort", () => observer.disconnect());
    }
    document.addEventListener("visibilitychange", () => this.update(), { signal: this.#closed.signal });
    this.element.addEventListener("focusin", () => this.#focus(true));
    this.element.addEventListener("focusout", () => this.#focus(false));
    if (isTile) this.element.addEventListener("click", () => this.focus());
    // Sent on as a key, Ctrl+V would paste from the clipboard of the agent's machine.
    this.#terminal.attachCustomKeyEventHandler(
      ({ ctrlKey, altKey, key }) => !(ctrlKey && !altKey && key.toLowerCase() === "v"),
    );
    this.#terminal.onData((text) => this.type(text));
  }

  focus() {
    this.#terminal.focus();
  }

  /** @param {string} text */
  type(text) {
    if (!this.#mode.includes("typing")) return;
    const bytes = new TextEncoder().encode(text);
    for (let at = 0; at < bytes.length; at += 32768) {
      this.#stream?.send({
        kind: "keys",
        data: btoa(String.fromCharCode(...bytes.subarray(at, at + 32768))),
      });
    }
  }

  update() {
    const agent = fleet.agents.get(this.key);
    const isWanted =
      agent && isReachable(agent) && this.#isInSight && !document.hidden && !this.#closed.signal.aborted;
    const typing = mayWrite() && (this.#isFocused || this.fits);
    const mode = isWanted ? `watching ${typing ? "typing" : ""} ${this.fits}` : "";
    if (agent && !isReachable(agent)) this.#note.textContent = "Out of reach";
    if (mode === this.#mode) return;
    this.#stream?.close();
    this.#mode = mode;
    if (!isWanted) return;
    if (!this.#terminal.element) {
      this.#terminal.open(this.#host);
      this.#terminal.textarea?.setAttribute("tabindex", "-1");
    }
    this.#layOut();
    const size = this.fits ? { columns: this.#terminal.cols, rows: this.#terminal.rows } : null;
    let isFresh = true;
    this.#stream = watch({ agent: this.key, typing, size }, (output) => {
      if (isFresh && output.kind === "data") {
        [isFresh, this.#note.textContent] = [false, ""];
        // In the queue, behind what the last stream has left there.
        this.#terminal.write("\x1bc");
      }
      this.#show(output);
    });
  }

  close() {
    this.#closed.abort();
    this.update();
    this.#terminal.dispose();
  }

  /** @param {boolean} isFocused */
  #focus(isFocused) {
    this.#isFocused = isFocused;
    this.update();
  }

  /** @param {Output} output */
  #show(output) {
    if (output.kind === "data" && this.#backlog < BACKLOG) {
      const bytes = Uint8Array.from(atob(output.data), (byte) => byte.charCodeAt(0));
      this.#backlog += bytes.length;
      this.#terminal.write(bytes, () => {
        this.#backlog -= bytes.length;
      });
    } else if (output.kind === "size") {
      this.#terminal.resize(Math.min(output.size.columns, 2000), Math.min(output.size.rows, 1000));
      this.#layOut();
    } else if (output.kind !== "undo") {
      if (output.kind === "lost") this.#note.textContent = `Not live: ${output.why}`;
      this.#stream?.close();
      if (output.kind === "detached") this.#terminal.blur();
      clearTimeout(this.#retry);
      this.#retry = window.setTimeout(() => {
        this.#mode = "";
        this.update();
      }, 1000);
    }
  }

  #layOut() {
    const [width, height] = [this.element.clientWidth - 16, this.element.clientHeight - 16];
    if (width <= 0 || height <= 0) return;
    const { cols, rows } = this.#terminal;
    const byHeight = this.isTile ? LARGEST_FONT : Math.max(height / rows / CELL.height, SMALLEST_FONT);
    const filling = Math.min(width / cols / CELL.width, byHeight, LARGEST_FONT);
    const font = this.fits ? 12 : Math.max(Math.floor(filling * 4) / 4, this.isTile ? 4 : SMALLEST_FONT);
    this.#terminal.options.fontSize = font;
    const size = {
      columns: Math.max(Math.floor(width / font / CELL.width), SMALLEST.columns),
      rows: Math.max(Math.floor(height / font / CELL.height), SMALLEST.rows),
    };
    if (this.fits && (size.columns !== cols || size.rows !== rows)) {
      this.#terminal.resize(size.columns, size.rows);
      this.#stream?.send({ kind: "resize", size });
    }
  }
}
