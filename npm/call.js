// Runs the binary, with no shell. Texts go through stdin, which has no flags and no limit on an argument's size.

import { spawn } from "node:child_process";
import { constants } from "node:os";
import { binaryPath } from "./binary.js";

/**
 * @typedef {object} Context
 * @property {string} [cwd] The folder to run in.
 * @property {Record<string, string | undefined>} [env] All of the variables. By default, this process's.
 * @property {AbortSignal} [signal] Ends the call, which then rejects with the signal's reason.
 *
 * @typedef {{exitCode: number, stdout: string, stderr: string}} Ended
 */

/** @type {Set<() => void>} */
const running = new Set();
process.on("exit", () => {
  for (const end of running) end();
});

/** `ay` refused a call, or could not carry it out. The message is what it said. */
export class AyError extends Error {
  /** @param {Omit<Ended, "stdout">} ended */
  constructor({ exitCode, stderr }) {
    super(stderr.trim() || `ay exited with status ${exitCode}`);
    this.name = "AyError";
    this.exitCode = exitCode;
  }
}

/**
 * `ended` settles only once the process is gone, so that no agent of an aborted run is still at work.
 * @param {string[]} args
 * @param {Context} context
 * @param {string} [input]
 * @returns {{output: AsyncIterable<string>, ended: Promise<Omit<Ended, "stdout">>, end: () => void}}
 */
export function launch(args, { cwd, env, signal }, input = "") {
  signal?.throwIfAborted();
  if (typeof input !== "string") throw new TypeError("a prompt or a message must be a string");
  const child = spawn(binaryPath(), args, { cwd, env, windowsHide: true });
  const end = () => void child.kill();
  running.add(end);
  signal?.addEventListener("abort", end);
  let stderr = "";
  child.stderr.setEncoding("utf8").on("data", (text) => {
    stderr += text;
  });
  // If it exits before it has read all, its status says why.
  child.stdin.on("error", () => {}).end(input);
  const ended = new Promise((resolve, reject) => {
    // A missing folder is reported as a missing program.
    child.on("error", (cause) =>
      reject(new Error(`cannot run ay in ${cwd ?? "."}: ${cause.message}`, { cause })),
    );
    child.on("close", (status, killer) => {
      if (signal?.aborted) reject(signal.reason);
      else resolve({ exitCode: killer ? 128 + constants.signals[killer] : status, stderr });
    });
  }).finally(() => {
    running.delete(end);
    signal?.removeEventListener("abort", end);
  });
  // The caller reads the output first, and meets the error after that.
  ended.catch(() => {});
  return { output: child.stdout.setEncoding("utf8"), ended, end };
}

/** @type {(args: string[], context: Context, input?: string) => Promise<Ended>} */
export async function call(args, context, input) {
  const { output, ended } = launch(args, context, input);
  let stdout = "";
  for await (const text of output) stdout += text;
  return { ...(await ended), stdout };
}

/**
 * The one value that a command prints with `--json`. It prints none if it could not do its job.
 * @type {(args: string[], context: Context, input?: string) => Promise<any>}
 */
export async function ask(args, context, input) {
  const ended = await call(args, context, input);
  if (!ended.stdout) throw new AyError(ended);
  return JSON.parse(ended.stdout);
}

/**
 * `true` gives the bare flag, and `false` or `undefined` nothing. With `=`, no value can pass for a flag.
 * @type {(values: Record<string, string | boolean | undefined>) => string[]}
 */
export const flags = (values) =>
  Object.entries(values)
    .filter(([, value]) => value != null && value !== false)
    .map(([name, value]) => (value === true ? `--${name}` : `--${name}=${value}`));

/** @type {(name: string, ms: number | undefined) => string | undefined} */
export function seconds(name, ms) {
  if (ms === undefined) return undefined;
  if (!Number.isFinite(ms) || ms < 0) throw new TypeError(`${name} must be a number of milliseconds, from 0`);
  return String(ms / 1000);
}
