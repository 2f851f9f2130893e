// Finds what a replica lacks, and asks one peer at a time for just that. The same as sync.rs.

/** @import { Entry, Place, Signed } from "./message.js" */
/** @import { Replica } from "./replica.js" */
import { compare, MAX_CLOCK, weightOf } from "./message.js";
import { printOf } from "./replica.js";

/**
 * @typedef {{t: "have", print: string} | {t: "push", messages: Signed[]}
 *   | {t: "compare", bounds: Place[], prints: string[]} | {t: "differ", parts: number[]}
 *   | {t: "fetch", from: Place, to: Place, held: string[]} | {t: "found", messages: Signed[], rest: Place | null}} Say
 * @typedef {{print?: string, ranges: [Place, Place][], asked?: Place[]}} Pull
 */

const SMALL = 16;
const PARTS = 8;
const MAX_BATCH = 256 << 10;
export const TURN = 3000;
/** @type {[Place, Place]} */
const ALL = [
  [0, 0, ""],
  [MAX_CLOCK + 1, 0, ""],
];

/** @type {(bounds: Place[]) => [Place, Place][]} */
const rangesOf = (bounds) => bounds.slice(1, 2 * PARTS + 1).map((to, part) => [bounds[part], to]);

/** @type {(replica: Replica, from: Place, to: Place) => Promise<[Place[], Say]>} */
async function question(replica, from, to) {
  const own = replica.between(from, to);
  if (own.length <= SMALL) return [[from, to], { t: "fetch", from, to, held: own.map((it) => it.place[2]) }];
  // Most differences are recent, so the parts shrink towards the end.
  const cuts = Array.from({ length: PARTS - 1 }, (_, part) =>
    to[0] > MAX_CLOCK
      ? own.length - PARTS ** (PARTS - 1 - part)
      : Math.floor((own.length * (part + 1)) / PARTS),
  );
  const bounds = [from, ...cuts.filter((cut) => cut > 0).map((cut) => own[cut].place), to];
  const prints = await Promise.all(rangesOf(bounds).map((range) => printOf(replica.between(...range))));
  return [bounds, { t: "compare", bounds, prints }];
}

/** @type {(replica: Replica, bounds: Place[], prints: string[]) => Promise<Say>} */
async function differences(replica, bounds, prints) {
  const parts = [];
  for (const [part, range] of rangesOf(bounds).entries()) {
    const own = replica.between(...range);
    if (own.length && (await printOf(own)) !== prints[part]) parts.push(part);
  }
  return { t: "differ", parts };
}

/** @type {(replica: Replica, from: Place, to: Place, held: Set<string>) => Say} */
function found(replica, from, to, held) {
  const messages = [];
  let weight = 0;
  for (const { place, signed } of replica.between(from, to)) {
    if (held.has(place[2])) continue;
    weight += weightOf(signed);
    if (weight > MAX_BATCH) return { t: "found", messages, rest: place };
    messages.push(signed);
  }
  return { t: "found", messages, rest: null };
}

/** @template Peer */
export class Sync {
  /** @type {Map<Peer, Pull>} In the order of their turns. */
  #pulls = new Map();
  /** @type {{peer: Peer, since: number} | undefined} */
  #turn;

  /** @param {Peer} peer */
  forget(peer) {
    this.#pulls.delete(peer);
  }

  /** @type {(peer: Peer, said: Say, replica: Replica, room: string, now: number) => Promise<{answer?: Say, fresh?: Entry[]}>} */
  async hear(peer, said, replica, room, now) {
    const pull = this.#pulls.get(peer) ?? { ranges: [] };
    this.#pulls.set(peer, pull);
    const asked = rangesOf(pull.asked ?? []);
    if (said.t === "differ" || said.t === "found") pull.asked = undefined;
    switch (said.t) {
      case "have":
        pull.print = said.print;
        return {};
      case "push":
        return replica.isFull ? {} : { fresh: await replica.merge(said.messages, room) };
      case "compare":
        return { answer: await differences(replica, said.bounds, said.prints) };
      case "fetch":
        return { answer: found(replica, said.from, said.to, new Set(said.held)) };
      case "differ":
        pull.ranges.push(...asked.filter((_, part) => said.parts.includes(part)).reverse());
        return {};
      case "found": {
        if (replica.isFull) return {};
        if (said.rest && asked.length === 1 && compare(asked[0][0], said.rest) < 0)
          pull.ranges.push([said.rest, asked[0][1]]);
        const fresh = await replica.merge(said.messages, room);
        if (fresh.length && this.#turn?.peer === peer) this.#turn.since = now;
        return { fresh };
      }
      default:
        return {};
    }
  }

  /**
   * The next question, and whom it is for.
   * @type {(replica: Replica, now: number) => Promise<[Peer, Say] | undefined>}
   */
  async ask(replica, now) {
    const last = this.#turn;
    const current = last && now < last.since + TURN ? last : undefined;
    if (current && this.#pulls.get(current.peer)?.asked) return;
    this.#turn = undefined;
    const all = [...this.#pulls];
    const first = all.findIndex(([peer]) => peer === last?.peer) + (current ? 0 : 1);
    for (const [peer, pull] of [...all.slice(first), ...all.slice(0, first)]) {
      if (pull.asked) continue;
      if (!pull.ranges.length && pull.print) {
        if (pull.print !== (await printOf(replica.entries))) pull.ranges.push(ALL);
        pull.print = undefined;
      }
      const range = pull.ranges.pop();
      if (!range) continue;
      const [bounds, say] = await question(replica, ...range);
      [pull.asked, this.#turn] = [bounds, current?.peer === peer ? current : { peer, since: now }];
      return [peer, say];
    }
  }
}
