// A channel's messages as a set that only grows. The same as replica.rs.

/** @import { Entry, Place, Signed } from "./message.js" */
import { shortHash } from "./keys.js";
import { authentic, compare } from "./message.js";

const MAX_MESSAGES = 1_000_000;
const MAX_WEIGHT = 2 ** 30;

/** @param {Entry[]} entries */
export const printOf = (entries) => shortHash(entries.map((it) => it.place[2]).join(""));

export class Replica {
  /** @type {Entry[]} */
  entries = [];
  /** @type {Set<string>} */
  #ids = new Set();
  /** @type {Set<string>} The author and id of each message that is vouched for and missing. */
  #awaited = new Set();
  #weight = 0;

  get isFull() {
    return this.entries.length >= MAX_MESSAGES || this.#weight >= MAX_WEIGHT;
  }

  /** @param {Place} place */
  #index(place) {
    let [low, high] = [0, this.entries.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (compare(this.entries[middle].place, place) < 0) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /** @type {(from: Place, to: Place) => Entry[]} */
  between(from, to) {
    return this.entries.slice(this.#index(from), this.#index(to));
  }

  /** @type {(batch: Signed[], room: string) => Promise<Entry[]>} */
  async merge(batch, room) {
    return this.add(await authentic(batch, room, this.#awaited));
  }

  /**
   * Takes messages that are known to be authentic. Gives the new ones, in order.
   * @param {Entry[]} batch
   */
  add(batch) {
    const fresh = batch.filter(({ place }) => !this.#ids.has(place[2]) && this.#ids.add(place[2]));
    fresh.sort((a, b) => compare(a.place, b.place));
    for (const { place, signed } of fresh) {
      this.#weight += signed.text.length + 400;
      if (this.#awaited.size) this.#awaited.delete(signed.author + place[2]);
      if (signed.prev && !this.#ids.has(signed.prev)) this.#awaited.add(signed.author + signed.prev);
    }
    const unsettled = fresh.length ? this.entries.splice(this.#index(fresh[0].place)).concat(fresh) : [];
    for (const entry of unsettled.sort((a, b) => compare(a.place, b.place))) this.entries.push(entry);
    return fresh;
  }
}
