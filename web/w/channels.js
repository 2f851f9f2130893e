// AyChannel: an end-to-end encrypted thread with people and agents. docs/channels.md shows how to use it.

/** @import { Link } from "./link.js" */
/** @import { Entry, Role, Signer } from "./message.js" */
/** @import { Say } from "./sync.js" */
import { checkSecret, originOf, parseInvite } from "./invite.js";
import { checkBrowser, newKeyPair, roomOf, secretOfTopic, toHex } from "./keys.js";
import { Queue } from "./link.js";
import { Mesh } from "./mesh.js";
import { faultOf, sign } from "./message.js";
import { printOf, Replica } from "./replica.js";
import { Memory, Store } from "./store.js";
import { Sync, TURN } from "./sync.js";
import { mountWidget } from "./widget.js";

/**
 * @typedef {object} Message
 * @property {string} id
 * @property {string} author The key that signed it. Anyone can take any name.
 * @property {string} name
 * @property {Role} role
 * @property {number} ms When its author says that it was written.
 * @property {string | null} re The id of the message that it answers.
 * @property {string} text
 *
 * @typedef {object} Options
 * @property {string} [name]
 * @property {"human" | "agent"} [role]
 * @property {string} [sighost] Outranks the invite's.
 * @property {boolean} [direct] With `false` all goes through the relay, and no peer learns this address.
 * @property {RTCIceServer[]} [iceServers] None are used unless they are given here.
 *
 * @typedef {{message: Message, peers: {linked: number, direct: number}, ready: undefined, error: unknown}} Events
 */

const ANNOUNCE_AFTER = 200;

/** @type {(entry: Entry) => Message} */
const shown = ({ place, signed: { author, name, role, at, re, text } }) => ({
  id: place[2],
  author,
  name,
  role,
  ms: at,
  re,
  text,
});

export class AyChannel {
  /** This browser's key in the channel, once it has started. */
  author = "";
  /** @type {string} */
  name;
  #invite;
  #options;
  #replica = new Replica();
  #memory = new Memory();
  /** @type {Sync<Link>} */
  #sync = new Sync();
  /** @type {Set<Link>} */
  #links = new Set();
  /** All that touches the replica goes through here. */
  #work = new Queue();
  /** @type {Map<keyof Events, Set<(detail: any) => unknown>>} */
  #listeners = new Map();
  /** @type {Promise<{store: Store | Memory, signer: Signer}> | undefined} */
  #started;
  /** @type {Promise<void> | undefined} The end of the last `close`. */
  #closed;
  /** @type {Mesh | undefined} */
  #mesh;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #announcement;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #nextTurn;

  /**
   * @param {string | Options & {link: string}} link An invite. If it lacks its secret, the widget asks for that.
   * @param {Options} [options]
   */
  constructor(link, options = {}) {
    const given = typeof link === "object" && link ? { ...link, ...options } : { ...options, link };
    this.#invite = parseInvite(given.link);
    this.#options = given;
    this.name = given.name ?? "visitor";
    if (given.sighost) this.#invite.origin = originOf(given.sighost);
  }

  /**
   * A public channel: whoever guesses the topic can join it.
   * @param {string} topic
   * @param {Options} [options] Its `sighost` is by default the host of this script.
   */
  static async fromTopic(topic, options = {}) {
    if (!topic) throw new Error("The topic is empty.");
    const secret = await secretOfTopic(topic);
    const sighost = options.sighost ?? new URL(import.meta.url).origin;
    return new AyChannel(`ay://ch/localhost/${await roomOf(secret)}#e1.${toHex(secret)}`, {
      ...options,
      sighost,
    });
  }

  /** Why no peer can be reached, or the empty string. */
  get problem() {
    return this.#links.size ? "" : (this.#mesh?.problem ?? "");
  }

  peerCount() {
    return this.#links.size;
  }

  /**
   * @template {keyof Events} K
   * @param {K} event
   * @param {(detail: Events[K]) => unknown} listener
   */
  on(event, listener) {
    this.#listeners.set(event, (this.#listeners.get(event) ?? new Set()).add(listener));
    return this;
  }

  /**
   * @template {keyof Events} K
   * @param {K} event
   * @param {(detail: Events[K]) => unknown} listener
   */
  off(event, listener) {
    this.#listeners.get(event)?.delete(listener);
    return this;
  }

  /**
   * Opens the replica. It does not wait for the network, which it tries for as long as the channel is open.
   * @param {string} [invite] Brings the secret that the first link lacked, which is then remembered.
   */
  async start(invite) {
    // The widget may be trying without the secret just now.
    if (invite !== undefined) await this.#started?.catch(() => {});
    await this.#ready(invite);
    return this;
  }

  /**
   * The thread, in the order that every member sees. It leaves a closed channel closed.
   * @param {number} [last] Only the last so many.
   */
  async messages(last) {
    await (this.#closed ? this.#started : this.#ready());
    const { entries } = this.#replica;
    return entries.slice(Math.max(0, entries.length - (last ?? entries.length))).map(shown);
  }

  /**
   * Returns once the message is stored. It goes out as soon as a peer is there.
   * @param {string} text
   */
  async send(text) {
    const { store, signer } = await this.#ready();
    const draft = {
      name: this.name,
      role: this.#options.role ?? "human",
      re: null,
      text: String(text).toWellFormed(),
    };
    const fault = faultOf(draft) ?? (this.#replica.isFull && "The channel is full. Make a new one.");
    if (fault) throw new Error(fault);
    return this.#work.add(async () => {
      const { entries } = this.#replica;
      const prev = entries.slice(-1000).findLast((it) => it.signed.author === this.author)?.place[2] ?? null;
      const entry = await sign(
        draft,
        signer,
        this.#invite.room,
        prev,
        entries.at(-1)?.place[0] ?? 0,
        Date.now(),
      );
      await store.add([entry], await printOf([entry]));
      this.#tellAll({ t: "push", messages: [entry.signed] });
      this.#arrived(this.#replica.add([entry]));
      return shown(entry);
    });
  }

  /** @param {string} name It is remembered in this browser. */
  async rename(name) {
    const fault = faultOf({ name, role: "human", re: null, text: "-" });
    if (fault) throw new Error(fault);
    this.name = name;
    await (await this.#ready()).store.set("name", name);
  }

  /**
   * Starts the channel and shows it: inside `element`, or floating in a corner. Gives the widget's element.
   * @param {Element | null} [element]
   * @param {{open?: boolean, title?: string}} [options]
   */
  mount(element, options = {}) {
    return mountWidget(this, element ?? null, options);
  }

  /** A `start` that follows need not wait for it. */
  close() {
    const earlier = Promise.all([this.#started?.catch(() => {}), this.#closed]);
    this.#started = undefined;
    this.#closed = earlier.then(async ([started]) => {
      this.#mesh?.close();
      await this.#work.add(() => started?.store.close());
      clearTimeout(this.#nextTurn);
    });
    return this.#closed;
  }

  /** @param {string} [invite] */
  #ready(invite) {
    if (this.#started) return this.#started;
    const started = this.#open(invite).catch((error) => {
      if (this.#started === started) this.#started = undefined;
      throw error;
    });
    this.#started = started;
    return started;
  }

  /** @param {string} [invite] */
  async #open(invite) {
    checkBrowser();
    if (!globalThis.WebSocket) throw new Error("A channel needs WebSocket, which Node has from version 22.");
    await this.#closed;
    const { room, origin } = this.#invite;
    const store = globalThis.indexedDB ? await Store.open(room) : this.#memory;
    const given = invite === undefined ? undefined : parseInvite(invite).secret;
    const secret = given ?? this.#invite.secret ?? (await store.get("secret"));
    if (!secret) throw Object.assign(new Error("This channel needs its whole invite."), { name: "NoSecret" });
    await checkSecret(secret, room);
    if (given) await store.set("secret", given);
    const signer = await store.keep("signer", () => newKeyPair("Ed25519"));
    [this.author, this.name] = [
      toHex(signer.publicKey),
      this.#options.name ?? (await store.get("name")) ?? this.name,
    ];
    this.#replica.add(await store.entries());
    const online = () =>
      this.#emit("peers", {
        linked: this.#links.size,
        direct: [...this.#links].filter((it) => it.isDirect).length,
      });
    this.#mesh = new Mesh(origin, {
      secret,
      direct: this.#options.direct,
      iceServers: this.#options.iceServers,
      online,
      linked: (link) => {
        this.#links.add(link);
        this.#work.add(async () => link.send({ t: "have", print: await printOf(this.#replica.entries) }));
        online();
      },
      changed: (link) => {
        if (!link.isOpen && this.#links.delete(link))
          this.#work.add(() => this.#sync.forget(link)).then(() => this.#work.add(() => this.#ask()));
        online();
      },
      heard: (link, said) =>
        link.isOpen && this.#work.add(() => this.#hear(link, said, store).finally(() => this.#ask())),
    });
    this.#emit("ready", undefined);
    return { store, signer };
  }

  /** @type {(link: Link, said: Say, store: Store | Memory) => Promise<void>} */
  async #hear(link, said, store) {
    const { answer, fresh } = await this.#sync.hear(link, said, this.#replica, this.#invite.room, Date.now());
    if (answer) link.send(answer);
    if (!fresh?.length) return;
    store.add(fresh, await printOf(fresh)).catch((error) => this.#emit("error", error));
    this.#arrived(fresh);
  }

  async #ask() {
    const question = await this.#sync.ask(this.#replica, Date.now());
    if (!question) return;
    question[0].send(question[1]);
    clearTimeout(this.#nextTurn);
    this.#nextTurn = setTimeout(() => this.#work.add(() => this.#ask()), TURN + 100);
  }

  /** @param {Entry[]} fresh */
  #arrived(fresh) {
    this.#announcement ??= setTimeout(() => {
      this.#announcement = undefined;
      this.#work.add(async () => this.#tellAll({ t: "have", print: await printOf(this.#replica.entries) }));
    }, ANNOUNCE_AFTER);
    for (const entry of fresh) this.#emit("message", shown(entry));
  }

  /** @param {Say} say */
  #tellAll(say) {
    for (const link of this.#links) link.send(say);
  }

  /** @type {<K extends keyof Events>(event: K, detail: Events[K]) => void} */
  #emit(event, detail) {
    // A listener that throws must not stop the channel.
    for (const listener of this.#listeners.get(event) ?? []) queueMicrotask(() => listener(detail));
  }
}

export default AyChannel;
