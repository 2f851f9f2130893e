// A channel's secret, and all that comes from it. The same as keys.rs.

/** @typedef {Uint8Array<ArrayBuffer>} Bytes */

const ENCODER = new TextEncoder();
/** @type {(text: string) => Bytes} */
export const encode = (text) => ENCODER.encode(text);
const DIGITS = Array.from({ length: 256 }, (_, byte) => byte.toString(16).padStart(2, "0"));
/** @type {(bytes: Uint8Array) => string} */
export const toHex = (bytes) => Array.from(bytes, (byte) => DIGITS[byte]).join("");
/** @type {(digits: string) => Bytes} */
export const fromHex = (digits) =>
  Uint8Array.from(digits.match(/../g) ?? [], (it) => Number.parseInt(it, 16));

/** @param {ArrayLike<number>[]} parts */
export function concat(...parts) {
  const whole = new Uint8Array(parts.reduce((size, part) => size + part.length, 0));
  let at = 0;
  for (const part of parts) {
    whole.set(part, at);
    at += part.length;
  }
  return whole;
}

export function checkBrowser() {
  if (!globalThis.crypto?.subtle)
    throw new Error("A browser encrypts only on a page from https or localhost.");
}

/** @type {(material: Bytes, salt: Bytes, purpose: string) => Promise<Bytes>} */
async function derive(material, salt, purpose) {
  checkBrowser();
  const key = await crypto.subtle.importKey("raw", material, "HKDF", false, ["deriveBits"]);
  const how = { name: "HKDF", hash: "SHA-256", salt, info: encode(`aye/e1/${purpose}`) };
  return new Uint8Array(await crypto.subtle.deriveBits(how, key, 256));
}

/** @param {string} topic */
export const secretOfTopic = (topic) => derive(encode(topic), concat(), "topic");
/** @param {Bytes} secret */
export const roomOf = async (secret) => `c${toHex((await derive(secret, concat(), "room")).subarray(0, 6))}`;
/** @param {Bytes} secret */
export const tokenOf = (secret) => derive(secret, concat(), "token");

/** @type {(secret: Bytes, agreed: Bytes, sender: Bytes, receiver: Bytes) => Promise<CryptoKey>} */
export async function frameKey(secret, agreed, sender, receiver) {
  const key = await derive(concat(secret, agreed), concat(sender, receiver), "frames");
  return crypto.subtle.importKey("raw", key, "AES-GCM", false, ["encrypt", "decrypt"]);
}

/** @param {string} text */
export const shortHash = async (text) =>
  toHex(new Uint8Array(await crypto.subtle.digest("SHA-256", encode(text)), 0, 16));

/**
 * No script can read its private half.
 * @param {"Ed25519" | "X25519"} name
 */
export async function newKeyPair(name) {
  const uses = /** @type {KeyUsage[]} */ (name === "Ed25519" ? ["sign"] : ["deriveBits"]);
  const pair = /** @type {CryptoKeyPair} */ (await crypto.subtle.generateKey({ name }, false, uses));
  return {
    privateKey: pair.privateKey,
    publicKey: new Uint8Array(await crypto.subtle.exportKey("raw", pair.publicKey)),
  };
}
