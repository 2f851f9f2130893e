// Aye for Node. Each function runs one command of `ay`, and so has that command's rules.

import { AyError, ask, call, flags, launch, seconds } from "./call.js";

export { binaryPath } from "./binary.js";
export { AyError };

/**
 * @typedef {import("./call.js").Context} Context
 * @typedef {import("./shapes.js").Agent} Agent
 * @typedef {import("./shapes.js").AgentEvent} AgentEvent
 * @typedef {import("./shapes.js").State} State
 */

/**
 * @typedef {object} Launch
 * @property {string} [prompt] Up to 1 MiB.
 * @property {string} [cli] By default the setting `cli`, which is `claude`.
 * @property {readonly string[]} [cliArgs] The CLI's own arguments.
 * @property {readonly string[]} [ayArgs] Further options of `ay`, such as `--worktree`.
 * @property {number} [exitOnIdle] How many milliseconds it may idle before it exits.
 * @property {boolean} [continueOnCrash] With `false`, a CLI that crashes is not started again.
 * @property {string} [logFile] The conversation is appended to it, as plain text.
 * @property {string} [name] A name to know it by.
 */

/**
 * @typedef {object} Outcome
 * @property {number} exitCode 0 done, 1 failed, 3 a person is needed, 4 a usage limit lasts too long.
 * @property {string} result Each turn's final message, or else the turn as the screen showed it.
 * @property {string} stderr What Aye said. It gives the reason for any exit code but 0.
 */

const USAGE = 2;

/** @type {(options: Launch) => string[]} */
function launchArgs({ prompt, cli, cliArgs = [], ayArgs = [], exitOnIdle, continueOnCrash, logFile, name }) {
  return [
    ...flags({
      cli,
      name,
      "exit-on-idle": seconds("exitOnIdle", exitOnIdle),
      "no-restart": continueOnCrash === false,
      "log-file": logFile,
    }),
    ...ayArgs,
    ...cliArgs.map((arg) => `--cli-arg=${arg}`),
    "--",
    ...(prompt === undefined ? [] : ["-"]),
  ];
}

/**
 * Runs an agent until it has idled for `exitOnIdle`, 2 seconds by default.
 * @param {Launch & Context & {prompt: string}} options
 * @returns {Promise<Outcome>}
 */
export async function run(options) {
  if (typeof options?.prompt !== "string") throw new TypeError("prompt must be a string");
  const args = launchArgs({ ...options, exitOnIdle: options.exitOnIdle ?? 2000 });
  const { exitCode, stdout, stderr } = await call(args, options, options.prompt);
  // The CLI itself may exit with that status.
  if (exitCode === USAGE && !stdout && !stderr.includes(`exited with status ${USAGE}`))
    throw new AyError({ exitCode, stderr });
  return { exitCode, result: stdout.replace(/\n$/, ""), stderr };
}

export default run;

/**
 * Starts an agent that outlives this process.
 * @param {Launch & Context} [options]
 * @returns {Promise<Agent>}
 */
export async function start(options = {}) {
  return ask(["--detach", "--json", ...launchArgs(options)], options, options.prompt);
}

/**
 * The living agents, or with `all` the ended ones too.
 * @param {Context & {all?: boolean}} [options]
 * @returns {Promise<Agent[]>}
 */
export async function list(options = {}) {
  return ask(["ls", ...flags({ json: true, all: options.all })], options);
}

/**
 * Queues a message, or with `now` steers the running turn. With `wait` it gives the reply.
 * @param {string} agent Its id, its name or a keyword.
 * @param {string} text
 * @param {Context & {wait?: boolean, timeout?: number, now?: boolean}} [options] `timeout` is in milliseconds.
 * @returns {Promise<{id: string, exitCode: number, reason: string | null, reply: string | null}>}
 */
export async function send(agent, text, options = {}) {
  const { wait, now, timeout } = options;
  const given = flags({ json: true, wait, now, timeout: seconds("timeout", timeout) });
  const { id, status, reason, reply } = await ask(["send", ...given, "--", agent, "-"], options, text);
  return { id, exitCode: status, reason, reply };
}

/**
 * Waits until the agent has nothing left to do: 0 idle, 1 failed, 3 a person is needed, 4 `timeout` passed.
 * @param {string} agent
 * @param {Context & {timeout?: number}} [options] `timeout` is in milliseconds.
 * @returns {Promise<{id: string, exitCode: number, reason: string | null, state: State}>}
 */
export async function wait(agent, options = {}) {
  const given = flags({ json: true, timeout: seconds("timeout", options.timeout) });
  const { id, status, reason, state } = await ask(["wait", ...given, "--", agent], options);
  return { id, exitCode: status, reason, state };
}

/**
 * Stops the agent, and every process that it started.
 * @param {string} agent
 * @param {Context} [options]
 */
export async function stop(agent, options = {}) {
  const ended = await call(["stop", "--", agent], options);
  if (ended.exitCode !== 0) throw new AyError(ended);
}

/**
 * The `last` events, 100 by default, and then each new one, until the loop is left or `follow` is false.
 * @param {Context & {agent?: string, last?: number, follow?: boolean}} [options]
 * @returns {AsyncGenerator<AgentEvent, void, undefined>}
 */
export async function* events(options = {}) {
  const { agent, last, follow = true } = options;
  const given = flags({ json: true, follow, lines: last?.toString() });
  const { output, ended, end } = launch(
    ["events", ...given, ...(agent === undefined ? [] : ["--", agent])],
    options,
  );
  try {
    let rest = "";
    for await (const text of output) {
      const lines = (rest + text).split("\n");
      rest = lines.pop() ?? "";
      for (const line of lines) yield JSON.parse(line);
    }
    const { exitCode, stderr } = await ended;
    if (exitCode !== 0) throw new AyError({ exitCode, stderr });
  } finally {
    end();
    await ended.catch(() => {});
  }
}
