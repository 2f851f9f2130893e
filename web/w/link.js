// An ordered, encrypted line to one peer. It starts on the relay, and moves to a data channel once one opens.
// The same as link.rs and direct.rs.

/** @import { Bytes } from "./keys.js" */
import { MAX_MESSAGE, Opener, Sealer } from "./frames.js";
import { concat, encode, frameKey } from "./keys.js";

/**
 * @typedef {{t: "ping" | "pong"} | {t: "offer" | "answer", sdp: string, servers?: RTCIceServer[]}
 *   | {t: "candidate", candidate: string}} Control
 * @typedef {object} Options
 * @property {Bytes} secret
 * @property {boolean} [isGuest] It waits for a host, and takes that host's STUN and TURN servers.
 * @property {boolean} [direct]
 * @property {RTCIceServer[]} [iceServers]
 * @property {(link: Link) => void} linked
 * @property {(link: Link, cargo: any) => unknown} heard
 * @property {(link: Link) => void} changed It has become direct, or has closed.
 */

const PING = 5000;
export const SILENCE = 20000;
const [CARGO, CONTROL] = [0, 1];
const MAX_CANDIDATES = 64;
/** Frames that wait to be read, and messages that wait to be written. */
const MAX_BACKLOG = 4096;

/** Runs jobs one after another. */
export class Queue {
  #last = Promise.resolve();
  length = 0;

  /** @type {<T>(job: () => T | Promise<T>) => Promise<T>} */
  add(job) {
    this.length++;
    const done = this.#last.then(job).finally(() => this.length--);
    this.#last = done.then(
      () => {},
      () => {},
    );
    return done;
  }
}

/** @type {(secret: Bytes, own: {privateKey: CryptoKey, publicKey: Bytes}, theirs: Bytes) => Promise<[Sealer, Opener]>} */
export async function agree(secret, { privateKey, publicKey }, theirs) {
  const key = await crypto.subtle.importKey("raw", theirs, "X25519", false, []);
  const agreed = new Uint8Array(
    await crypto.subtle.deriveBits({ name: "X25519", public: key }, privateKey, 256),
  );
  return [
    new Sealer(await frameKey(secret, agreed, publicKey, theirs)),
    new Opener(await frameKey(secret, agreed, theirs, publicKey)),
  ];
}

export class Link {
  isOpen = true;
  isDirect = false;
  #sealer;
  #opener;
  #relay;
  #leads;
  #options;
  #reads = new Queue();
  #writes = new Queue();
  #lastHeard = Date.now();
  #candidates = 0;
  #pings = setInterval(
    () => (Date.now() - this.#lastHeard > SILENCE ? this.close() : this.#control({ t: "ping" })),
    PING,
  );
  /** @type {RTCPeerConnection | undefined} */
  #connection;
  /** @type {RTCDataChannel | undefined} */
  #channel;

  /**
   * @param {[Sealer, Opener]} keys
   * @param {(frame: Bytes) => void} relay
   * @param {boolean} leads
   * @param {Options} options
   */
  constructor([sealer, opener], relay, leads, options) {
    this.#sealer = sealer;
    this.#opener = opener;
    this.#relay = relay;
    this.#leads = leads;
    this.#options = options;
    this.#control({ t: "ping" });
  }

  /** @param {object} cargo */
  send(cargo) {
    const message = concat([CARGO], encode(JSON.stringify(cargo)));
    if (message.length > MAX_MESSAGE) throw new Error("That is too much to send at once.");
    this.#write(message);
  }

  close() {
    if (!this.isOpen) return;
    this.isOpen = false;
    clearInterval(this.#pings);
    this.#connection?.close();
    this.#options.changed(this);
  }

  /** @param {Bytes} frame */
  take(frame) {
    this.#enqueue(this.#reads, async () => {
      const before = this.#opener.taken;
      const messages = await this.#opener.open(frame);
      if (this.#opener.taken === before || !this.isOpen) return;
      this.#lastHeard = Date.now();
      if (before === 0) {
        this.#options.linked(this);
        if (this.#leads) await this.#negotiate().catch(() => {});
      }
      for (const message of messages) await this.#read(message).catch(() => {});
    });
  }

  /** @type {(queue: Queue, job: () => Promise<void>) => void} */
  #enqueue(queue, job) {
    if (queue.length > MAX_BACKLOG) this.close();
    if (this.isOpen) queue.add(job).catch(() => this.close());
  }

  /** @param {Bytes} message */
  #write(message) {
    this.#enqueue(this.#writes, async () => {
      for (const frame of await this.#sealer.seal(message))
        if (this.isDirect) this.#channel?.send(frame);
        else this.#relay(frame);
    });
  }

  /** @param {Control} control */
  #control(control) {
    this.#write(concat([CONTROL], encode(JSON.stringify(control))));
  }

  /** @param {Bytes} message */
  async #read(message) {
    const said = JSON.parse(new TextDecoder().decode(message.subarray(1)));
    if (message[0] === CARGO) await this.#options.heard(this, said);
    else if (said.t === "ping") this.#control({ t: "pong" });
    else if (said.t === "offer" && !this.#connection) await this.#negotiate(said);
    else if (said.t === "answer")
      await this.#connection?.setRemoteDescription({ type: "answer", sdp: said.sdp });
    // Looking up a candidate's name can take long, and the relay must not wait for that.
    else if (said.t === "candidate" && this.#candidates++ < MAX_CANDIDATES)
      this.#connection?.addIceCandidate({ candidate: said.candidate, sdpMLineIndex: 0 }).catch(() => {});
  }

  /**
   * If it fails, the relay serves.
   * @param {{sdp: string, servers?: RTCIceServer[]}} [offer]
   */
  async #negotiate(offer) {
    const { direct, iceServers, isGuest } = this.#options;
    if (direct === false || !this.isOpen || !globalThis.RTCPeerConnection) return;
    const connection = new RTCPeerConnection({ iceServers: (isGuest ? offer?.servers : iceServers) ?? [] });
    const channel = connection.createDataChannel("aye", { negotiated: true, id: 0 });
    [this.#connection, this.#channel, channel.binaryType] = [connection, channel, "arraybuffer"];
    connection.onicecandidate = ({ candidate }) =>
      candidate?.candidate && this.#control({ t: "candidate", candidate: candidate.candidate });
    channel.onmessage = ({ data }) => data instanceof ArrayBuffer && this.take(new Uint8Array(data));
    channel.onclose = () => this.isDirect && this.close();
    channel.onopen = () => {
      this.isDirect = true;
      this.#options.changed(this);
    };
    if (offer) await connection.setRemoteDescription({ type: "offer", sdp: offer.sdp });
    const own = await (offer ? connection.createAnswer() : connection.createOffer());
    this.#control({ t: offer ? "answer" : "offer", sdp: own.sdp ?? "" });
    await connection.setLocalDescription(own);
  }
}
