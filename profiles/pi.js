// A Pi extension that tells Aye the conversation's id and each turn's final message.

import { spawnSync } from "node:child_process";

/** @typedef {{ sessionManager: { getSessionId(): string } }} Context */
/** @typedef {{ messages?: { role: string, content: { text?: string }[] }[] }} PiEvent */

/** @type {string[]} */
const [program, ...args] = JSON.parse(process.env.AYE_HOOK ?? "[]");

/**
 * @param {"session" | "stop"} event
 * @param {Context} context
 * @param {string} [reply]
 */
function tell(event, context, reply) {
  const id = context.sessionManager.getSessionId();
  spawnSync(program, args, { input: JSON.stringify({ event, id, reply }) });
}

/** @param {{ on(name: string, listener: (event: PiEvent, context: Context) => void): void }} pi */
export default function extension(pi) {
  let reply = "";
  pi.on("session_start", (_, context) => tell("session", context));
  pi.on("agent_end", ({ messages = [] }) => {
    const parts = messages.findLast((message) => message.role === "assistant")?.content ?? [];
    reply = parts.map((part) => part.text ?? "").join("");
  });
  // `agent_end` also comes before a retry.
  pi.on("agent_settled", (_, context) => tell("stop", context, reply));
}
