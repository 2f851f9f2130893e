// Meets the other holders of a secret at the signalling server, and keeps a link to each. The same as mesh.rs.

/** @import { Bytes } from "./keys.js" */
/** @import { Options } from "./link.js" */
import { HELLO } from "./frames.js";
import { concat, newKeyPair, toHex, tokenOf } from "./keys.js";
import { agree, Link, Queue, SILENCE } from "./link.js";

const VERSION = 1;
const [WELCOME, PRESENT, JOINED, LEFT, FROM, REFUSED] = [0, 1, 2, 3, 4, 5];
const SERVER_SILENCE = 45000;
const MAX_PEERS = 64;

/** Makes one link after another with one peer. */
class Peer {
  /** @type {Link | undefined} */
  link;
  /** @type {Awaited<ReturnType<typeof newKeyPair>> | undefined} Its hello has no answer yet. */
  #offered;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #again;
  #isGone = false;
  #steps = new Queue();
  #relay;
  #leads;
  #options;

  /** @param {(frame: Bytes) => void} relay @param {boolean} leads @param {Options} options */
  constructor(relay, leads, options) {
    this.#relay = relay;
    this.#leads = leads;
    /** @param {Link} link */
    const changed = (link) => {
      if (!link.isOpen) this.#greetIn(500);
      options.changed(link);
    };
    this.#options = { ...options, changed };
    this.#greetIn(0);
  }

  /** @param {number} delay */
  #greetIn(delay) {
    clearTimeout(this.#again);
    if (!this.#leads || this.#isGone) return;
    this.#again = setTimeout(async () => {
      this.#greetIn(SILENCE);
      this.#offered = await newKeyPair("X25519");
      this.#relay(concat([HELLO], this.#offered.publicKey));
    }, delay);
  }

  /** @param {Bytes} frame */
  take(frame) {
    this.#steps.add(() => (frame[0] === HELLO ? this.#hello(frame) : this.link?.take(frame))).catch(() => {});
  }

  /** @param {Bytes} frame */
  async #hello(frame) {
    const [theirs, echo] = [frame.slice(1, 33), toHex(frame.subarray(33))];
    const own = this.#leads ? this.#offered : await newKeyPair("X25519");
    // A server that sends a hello back could do the same with every frame.
    if (!own || echo !== (this.#leads ? toHex(own.publicKey) : "") || toHex(theirs) === echo) return;
    const keys = await agree(this.#options.secret, own, theirs);
    this.link?.close();
    clearTimeout(this.#again);
    this.#offered = undefined;
    if (this.#isGone) return;
    if (!this.#leads) this.#relay(concat([HELLO], own.publicKey, theirs));
    this.link = new Link(keys, this.#relay, this.#leads, this.#options);
  }

  leave(keepsDirect = false) {
    this.#isGone = true;
    clearTimeout(this.#again);
    if (!keepsDirect || !this.link?.isDirect) this.link?.close();
  }
}

export class Mesh {
  /** Why the server is out of reach. It is empty while online, and until the first try has failed. */
  problem = "";
  /** @type {Map<number, Peer>} */
  #peers = new Map();
  #stop = () => {};
  #isClosed = false;
  #origin;
  #options;

  /** @param {string} origin @param {Options & {online: () => void}} options */
  constructor(origin, options) {
    this.#origin = origin;
    this.#options = options;
    tokenOf(options.secret).then((token) => this.#dial(token, 250));
  }

  close() {
    this.#isClosed = true;
    this.#stop();
    this.#leaveAll();
  }

  #leaveAll() {
    for (const peer of this.#peers.values()) peer.leave();
    this.#peers.clear();
  }

  /** @param {string} problem */
  #tell(problem) {
    if (problem === this.problem) return;
    this.problem = problem;
    this.#options.online();
  }

  /** @type {(token: Bytes, pause: number) => void} */
  #dial(token, pause) {
    if (this.#isClosed) return;
    if (
      globalThis.location?.protocol === "https:" &&
      /^http:(?!..(127\.|\[::1|(.*\.)?localhost))/.test(this.#origin)
    )
      return this.#tell(`A secure page cannot reach ${this.#origin}. The invite needs an https host.`);
    const socket = new WebSocket(`${this.#origin.replace(/^http/, "ws")}/signal`);
    let [isIn, why] = [false, `Cannot reach ${this.#origin}.`];
    const lost = () => {
      this.#stop();
      // Direct links outlive the server, until it brings new ones.
      for (const peer of this.#peers.values()) peer.leave(true);
      this.#tell(why);
      setTimeout(() => this.#dial(token, Math.min(2 * pause, 5000)), pause);
    };
    let silence = setTimeout(lost, SERVER_SILENCE);
    this.#stop = () => {
      clearTimeout(silence);
      [socket.onclose, socket.onmessage] = [null, null];
      socket.close();
    };
    [socket.binaryType, socket.onclose] = ["arraybuffer", lost];
    socket.onopen = () => socket.send(concat([VERSION], token));
    socket.onmessage = ({ data }) => {
      if (!(data instanceof ArrayBuffer) || data.byteLength < 5) return;
      clearTimeout(silence);
      silence = setTimeout(lost, SERVER_SILENCE);
      const [packet, seat] = [new Uint8Array(data), new DataView(data).getUint32(1)];
      const [kind, peer] = [packet[0], this.#peers.get(seat)];
      if (kind === FROM) peer?.take(packet.subarray(5));
      else if (kind === LEFT && this.#peers.delete(seat)) peer?.leave();
      else if (kind === REFUSED)
        why = `${this.#origin} refuses: ${new TextDecoder().decode(packet.subarray(5))}.`;
      else if (kind === WELCOME && !isIn) {
        [isIn, pause] = [true, 250];
        this.#leaveAll();
        this.#tell("");
      } else if ((kind === PRESENT || kind === JOINED) && !peer && this.#peers.size < MAX_PEERS) {
        /** @param {Bytes} frame */
        const relay = (frame) =>
          socket.readyState === WebSocket.OPEN && socket.send(concat(packet.subarray(1, 5), frame));
        this.#peers.set(seat, new Peer(relay, kind === JOINED && !this.#options.isGuest, this.#options));
      }
    };
  }
}
