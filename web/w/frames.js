// The ciphertext of one link. The same as frames.rs. Each call must end before the next begins.

/** @import { Bytes } from "./keys.js" */
import { concat } from "./keys.js";

export const HELLO = 1;
const SEALED = 2;
const MAX_FRAME = 16 << 10;
const MAX_PIECE = 16000;
export const MAX_MESSAGE = 4 << 20;
const MAX_EARLY = 512;
const MORE = 1;

/** @param {Bytes} counter */
const gcm = (counter) => ({ name: "AES-GCM", iv: concat([0, 0, 0, 0], counter) });

export class Sealer {
  #key;
  #next = 0n;

  /** @param {CryptoKey} key */
  constructor(key) {
    this.#key = key;
  }

  /** @param {Bytes} message */
  seal(message) {
    const count = Math.ceil(message.length / MAX_PIECE);
    const frames = Array.from({ length: count }, async (_, index) => {
      const counter = new Uint8Array(8);
      new DataView(counter.buffer).setBigUint64(0, this.#next++);
      const body = concat(
        [Number(index + 1 < count)],
        message.subarray(index * MAX_PIECE, (index + 1) * MAX_PIECE),
      );
      return concat(
        [SEALED],
        counter,
        new Uint8Array(await crypto.subtle.encrypt(gcm(counter), this.#key, body)),
      );
    });
    return Promise.all(frames);
  }
}

export class Opener {
  #key;
  /** How many frames have come with no gap before them. */
  taken = 0;
  /** @type {Map<number, Bytes>} */
  #early = new Map();
  /** @type {Bytes[]} */
  #pieces = [];
  #size = 0;

  /** @param {CryptoKey} key */
  constructor(key) {
    this.#key = key;
  }

  /**
   * Gives the messages that this frame completes. A damaged, replayed or oversized one changes nothing.
   * @param {Bytes} frame
   */
  async open(frame) {
    if (frame[0] !== SEALED || frame.length < 9 || frame.length > MAX_FRAME) return [];
    const counter = frame.slice(1, 9);
    const number = Number(new DataView(counter.buffer).getBigUint64(0));
    if (number < this.taken || number >= this.taken + MAX_EARLY) return [];
    const opened = await crypto.subtle.decrypt(gcm(counter), this.#key, frame.subarray(9)).catch(() => null);
    if (opened) this.#early.set(number, new Uint8Array(opened));
    const messages = [];
    for (let plain = this.#early.get(this.taken); plain; plain = this.#early.get(this.taken)) {
      this.#early.delete(this.taken++);
      if (!plain.length) continue;
      this.#size += plain.length - 1;
      if (this.#size <= MAX_MESSAGE) this.#pieces.push(plain.subarray(1));
      if (plain[0] === MORE) continue;
      if (this.#size <= MAX_MESSAGE) messages.push(concat(...this.#pieces));
      [this.#pieces, this.#size] = [[], 0];
    }
    return messages;
  }
}
