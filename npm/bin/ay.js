#!/usr/bin/env node
// Hands over to the binary. It leaves the standard streams alone, since Node changes their modes once they are used.

import { spawn } from "node:child_process";
import { accessSync, constants as files, writeSync } from "node:fs";
import { constants } from "node:os";
import { binaryPath } from "../binary.js";

const isWindows = process.platform === "win32";

/** @param {unknown} error */
function fail(error) {
  const hint = process.platform === "linux" ? "    On Linux it needs glibc, which Alpine lacks.\n" : "";
  writeSync(2, `ay: cannot start: ${error instanceof Error ? error.message : error}\n${hint}`);
  process.exit(126);
}

/** @type {(binary: string, args: string[]) => void} */
function standIn(binary, args) {
  // A console tells each of its processes, and there `kill` would end the child with no warning.
  /** @type {NodeJS.Signals[]} */
  const signals = isWindows ? ["SIGINT", "SIGBREAK"] : ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"];
  for (const signal of signals) process.on(signal, () => isWindows || child.kill(signal));
  const child = spawn(binary, args, { stdio: "inherit" });
  child.on("error", fail);
  child.on("exit", (status, signal) => {
    if (!signal) process.exit(status);
    // A shell leaves its loop only if the command died of the signal.
    process.removeAllListeners(signal);
    if (signal === "SIGKILL" || signals.includes(signal)) process.kill(process.pid, signal);
    process.exit(128 + constants.signals[signal]);
  });
}

try {
  const [binary, args] = [binaryPath(), process.argv.slice(2)];
  // Some versions of Node abort if execve fails.
  accessSync(binary, files.X_OK);
  if (process.execve && !isWindows) process.execve(binary, [binary, ...args], process.env);
  else standIn(binary, args);
} catch (error) {
  fail(error);
}
