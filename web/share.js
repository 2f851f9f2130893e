// A shared link: the page reaches its hub over an encrypted link instead of by its own origin.

/** @import { Link } from "./w/link.js" */
/** @import { Socket } from "./types.js" */

const PATIENCE = 10000;

/** The secret leaves the address bar, and lasts as long as the tab. */
function takeSecret() {
  const fields = new URLSearchParams(location.hash.slice(1));
  if (fields.has("token")) sessionStorage.removeItem("share");
  if (fields.has("share")) {
    sessionStorage.setItem("share", fields.get("share") || "?");
    history.replaceState(null, "", "/");
  }
  return sessionStorage.getItem("share");
}

class Tunnel {
  /** Why the link is of no use, for good. */
  ended = "";
  /** @type {Link | undefined} */
  #link;
  #linked = Promise.withResolvers();
  #lastId = 0;
  /** @type {Map<number, {text: string, take: (told: {t: string, status: number, text: string}) => void}>} */
  #open = new Map();

  /** @param {string} secret */
  async start(secret) {
    const [{ Mesh }, { checkBrowser, fromHex }] = await Promise.all([
      import("./w/mesh.js"),
      import("./w/keys.js"),
    ]);
    checkBrowser();
    if (!/^e1\.[0-9a-f]{64}$/i.test(secret)) throw new Error("This link is cut short. Copy it whole.");
    const mesh = new Mesh(location.origin, {
      secret: fromHex(secret.slice(3)),
      isGuest: true,
      online() {},
      linked: (link) => {
        this.#link?.close();
        this.#link = link;
        this.#linked.resolve(null);
      },
      changed: (link) => {
        document.documentElement.dataset.path = link.isDirect && link.isOpen ? "direct" : "relay";
        if (link.isOpen || link !== this.#link) return;
        [this.#link, this.#linked] = [undefined, Promise.withResolvers()];
        for (const id of [...this.#open.keys()]) this.#hear({ t: "closed", id });
      },
      heard: (_, told) => {
        if (told.t !== "ended") return this.#hear(told);
        this.ended = "This link has expired or was revoked. Ask for a new one.";
        mesh.close();
      },
    });
  }

  /** @param {{t: string, id: number, status?: number, text?: string}} told */
  #hear({ t, id, status = 0, text = "" }) {
    const open = this.#open.get(id);
    if (!open) return;
    open.text += text;
    if (t === "part") return;
    if (t !== "text") this.#open.delete(id);
    open.take({ t, status, text: open.text });
    open.text = "";
  }

  /** @type {(ask: object, take: (told: {t: string, status: number, text: string}) => void) => number} */
  #ask(ask, take) {
    const id = ++this.#lastId;
    this.#open.set(id, { text: "", take });
    Promise.race([
      this.#linked.promise,
      new Promise((resolve) => setTimeout(resolve, this.ended ? 0 : PATIENCE)),
    ])
      .then(() => this.#link ?? Promise.reject())
      .then((link) => link.send({ ...ask, id }))
      .catch(() => this.#hear({ t: "closed", id }));
    return id;
  }

  /** @type {(path: string, body?: string) => Promise<Response>} */
  fetch(path, body) {
    return new Promise((resolve, reject) =>
      this.#ask({ t: "request", path, body }, ({ status, text }) =>
        status || this.ended ? resolve(new Response(text, { status: status || 401 })) : reject(),
      ),
    );
  }

  /** @returns {Socket} */
  socket() {
    /** @type {Socket} */
    const socket = {
      readyState: WebSocket.OPEN,
      onclose: null,
      onmessage: null,
      send: (text) => this.#link?.send({ t: "text", text }),
      close: () => this.#open.delete(id),
    };
    const id = this.#ask({ t: "open" }, ({ t, text }) =>
      t === "text" ? socket.onmessage?.({ data: text }) : socket.onclose?.(),
    );
    return socket;
  }
}

const secret = takeSecret();
/** It is `null` on a hub's own page. */
export const tunnel = secret ? new Tunnel() : null;
if (tunnel && secret)
  await tunnel.start(secret).catch((error) => {
    tunnel.ended = error.message;
  });
