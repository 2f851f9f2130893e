// An invite, and the signalling host in it. The same as invite.rs.

/** @import { Bytes } from "./keys.js" */
import { fromHex, roomOf } from "./keys.js";

/** @typedef {{origin: string, room: string, secret?: Bytes}} Invite */

/** @param {string} host A bare name is https. An address or localhost is http. */
export function originOf(host) {
  const bare = URL.parse(`http://${host}`)?.hostname ?? "";
  const isPlain = /^([\d.]+|\[.*\]|(.*\.)?localhost)$/.test(bare);
  const url = URL.parse(
    host.includes("://") ? host.replace(/^ws/, "http") : `${isPlain ? "http" : "https"}://${host}`,
  );
  if (!url?.protocol.startsWith("http") || url.pathname !== "/" || url.username)
    throw new Error("That is no signalling host. Write it like chat.example.com.");
  return url.origin;
}

/**
 * It may lack its secret.
 * @param {unknown} link
 * @returns {Invite}
 */
export function parseInvite(link) {
  const text = String(link)
    .replace(/\s/g, "")
    .toLowerCase()
    .replace(/^[<>"'`.,()]+|[<>"'`.,()]+$/g, "");
  const [, host, room, query, fragment] = text.match(/^ay:\/\/ch\/([^/]+)\/(\w+)(\?[^#]*)?(#.*)?$/) ?? [];
  if (!host) throw new Error("That is no invite. One looks like ay://ch/HOST/ROOM#e1.SECRET.");
  if (fragment && !/^#e1\.[0-9a-f]{64}$/.test(fragment))
    throw new Error("The invite's secret is not e1. and 64 digits. Copy it whole.");
  const tls = new URLSearchParams(query).get("tls");
  const origin = originOf(tls === null ? host : `${tls === "0" ? "http" : "https"}://${host}`);
  return { origin, room, secret: fragment ? fromHex(fragment.slice(4)) : undefined };
}

/** @type {(secret: Bytes, room: string) => Promise<void>} */
export async function checkSecret(secret, room) {
  if ((await roomOf(secret)) !== room) throw new Error("The invite is mistyped, or is for another channel.");
}
