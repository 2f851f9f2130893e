// A Pi extension that asks Aye's guard before each tool, and tells Aye the conversation's id and each
// turn's final message.

import { spawn, spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";

/** @typedef {{ cwd: string, signal?: AbortSignal, sessionManager: { getSessionId(): string } }} Context */
/** @typedef {{ role: string, content: { text?: string }[] }} Message */
/** @typedef {{ messages?: Message[], toolName?: string, input?: { path?: unknown } }} PiEvent */

/** @type {string[]} */
const [program, ...args] = JSON.parse(process.env.AYE_HOOK ?? "[]");
/** @type {string[]} */
const [gate, ...gateArgs] = JSON.parse(process.env.AYE_GATE ?? "[]");

/**
 * @param {"session" | "stop"} event
 * @param {Context} context
 * @param {string} [reply]
 */
function tell(event, context, reply) {
  const id = context.sessionManager.getSessionId();
  spawnSync(program, args, { input: JSON.stringify({ event, id, reply }) });
}

/**
 * Resolves to the reason for a refusal, or to nothing. A held act can take hours, and Pi goes on drawing.
 * @param {object} told
 * @param {AbortSignal} [signal]
 * @returns {Promise<string | undefined>}
 */
function ask(told, signal) {
  return new Promise((resolve) => {
    const child = spawn(gate, gateArgs, { signal, stdio: ["pipe", "ignore", "pipe"] });
    let reason = "";
    child.on("error", (error) => resolve(`Aye's guard could not be asked: ${error.message}`));
    child.on("close", (status) => resolve(status === 0 ? undefined : reason || "Aye did not let this run."));
    child.stderr.setEncoding("utf8").on("data", (text) => {
      reason += text;
    });
    // If the gate stops reading, its status says why.
    child.stdin.on("error", () => {}).end(JSON.stringify(told));
  });
}

/** @param {{ on(name: string, listener: (event: PiEvent, context: Context) => unknown): void }} pi */
export default function extension(pi) {
  let reply = "";
  pi.on("session_start", (_, context) => tell("session", context));
  pi.on("before_agent_start", async () => {
    await ask({});
  });
  // Pi blocks the tool if this throws, too.
  pi.on("tool_call", async ({ toolName: tool, input = {} }, { cwd, signal }) => {
    const { path } = input;
    const plain = typeof path === "string" && path.startsWith("file://") ? fileURLToPath(path) : path;
    const reason = await ask({ tool, cwd, input: { ...input, path: plain } }, signal);
    return reason === undefined ? undefined : { block: true, reason };
  });
  pi.on("agent_end", ({ messages = [] }) => {
    const parts = messages.findLast((message) => message.role === "assistant")?.content ?? [];
    reply = parts.map((part) => part.text ?? "").join("");
  });
  // `agent_end` also comes before a retry.
  pi.on("agent_settled", (_, context) => tell("stop", context, reply));
}
