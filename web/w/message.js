// One signed message, and its place in the order that every replica shares. The same as message.rs.

import { encode, fromHex, shortHash, toHex } from "./keys.js";

/**
 * @typedef {"human" | "agent" | "note"} Role
 * @typedef {{name: string, role: Role, re: string | null, text: string}} Draft
 * @typedef {Draft & {author: string, prev: string | null, clock: number, at: number, sig: string}} Signed
 * @typedef {[clock: number, at: number, id: string]} Place
 * @typedef {{place: Place, signed: Signed}} Entry
 * @typedef {{privateKey: CryptoKey, publicKey: Uint8Array}} Signer
 */

const MAX_TEXT = 65536;
const MAX_NAME = 64;
export const MAX_CLOCK = Number.MAX_SAFE_INTEGER - 1;

/** @type {(a: Place, b: Place) => number} */
export const compare = (a, b) => a[0] - b[0] || a[1] - b[1] || (a[2] < b[2] ? -1 : Number(a[2] > b[2]));
/** @param {Signed} signed */
export const weightOf = (signed) => encode(signed.text).length + 400;

/** @type {(text: unknown, most: number) => boolean} */
const fits = (text, most) =>
  typeof text === "string" &&
  text !== "" &&
  text.isWellFormed() &&
  (text.length * 3 <= most || encode(text).length <= most);
/** @type {(text: unknown, bytes: number) => boolean} */
const isHex = (text, bytes) =>
  typeof text === "string" && text.length === 2 * bytes && /^[0-9a-f]*$/.test(text);

/**
 * Gives what is wrong with it.
 * @param {Draft} draft
 */
export function faultOf({ name, role, text }) {
  if (!fits(name, MAX_NAME) || /[\p{Cc}\u2028-\u202e\u2066-\u2069]/u.test(name))
    return `A name has 1 to ${MAX_NAME} bytes, on one line.`;
  if (!fits(text, MAX_TEXT)) return "A message has 1 to 65,536 bytes of text.";
  return ["human", "agent", "note"].includes(role) ? null : "A role is human or agent.";
}

/** @param {Signed} it */
const isWellFormed = (it) =>
  isHex(it?.author, 32) &&
  isHex(it.sig, 64) &&
  [it.prev, it.re].every((id) => id === null || isHex(id, 16)) &&
  [it.clock, it.at].every((time) => Number.isInteger(time) && time >= 0 && time <= MAX_CLOCK) &&
  !faultOf(it);

/** @type {(it: Omit<Signed, "sig">, room: string) => Uint8Array<ArrayBuffer>} */
const content = ({ author, prev, clock, at, name, role, re, text }, room) =>
  encode(JSON.stringify(["aye/e1/message", room, author, prev, clock, at, name, role, re, text]));

/** @type {(it: Signed) => Promise<Entry>} */
async function entryOf({ author, prev, clock, at, name, role, re, text, sig }) {
  const signed = { author, prev, clock, at, name, role, re, text, sig };
  return { place: [clock, at, await shortHash(JSON.stringify(signed))], signed };
}

/** @type {(draft: Draft, signer: Signer, room: string, prev: string | null, latest: number, now: number) => Promise<Entry>} */
export async function sign(draft, signer, room, prev, latest, now) {
  const clock = Math.min(Math.max(now, latest + 1), MAX_CLOCK);
  const unsigned = { ...draft, author: toHex(signer.publicKey), prev, clock, at: now };
  const signature = await crypto.subtle.sign("Ed25519", signer.privateKey, content(unsigned, room));
  return entryOf({ ...unsigned, sig: toHex(new Uint8Array(signature)) });
}

/** @type {(signed: Signed, room: string) => Promise<boolean>} */
const isAuthentic = (signed, room) =>
  crypto.subtle
    .importKey("raw", fromHex(signed.author), "Ed25519", false, ["verify"])
    .then((key) => crypto.subtle.verify("Ed25519", key, fromHex(signed.sig), content(signed, room)))
    .catch(() => false);

/**
 * Leaves out what is malformed or forged. A message that a later one of its author vouches for needs no check.
 * @type {(batch: Signed[], room: string, awaited: Set<string>) => Promise<Entry[]>}
 */
export async function authentic(batch, room, awaited) {
  const vouched = new Set();
  const good = [];
  for (const entry of (await Promise.all(batch.filter(isWellFormed).map(entryOf))).reverse()) {
    const name = entry.signed.author + entry.place[2];
    if (vouched.has(name) || awaited.has(name) || (await isAuthentic(entry.signed, room))) {
      vouched.add(entry.signed.author + entry.signed.prev);
      good.push(entry);
    }
  }
  return good.reverse();
}
