// A scratch home and project with an emptied environment, and a release folder made by scripts/package.

import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:http";
import { homedir, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const BUILT = join(process.env.CARGO_TARGET_DIR ?? join(ROOT, "target"), "debug");
export const AY = process.env.AYE_TEST_AY ?? join(BUILT, "ay");
/** Only a failing test ever waits this long. */
export const PATIENCE = { timeout: 180_000 };
/** Text that a shell, a flag parser or a CI runner would act on. */
export const AWKWARD = `--help $(touch pwned) \`touch pwned\` "a" 'b'; 検証\n::error::second line`;

/** @typedef {{status: number | null, signal: string | null, stdout: string, stderr: string}} Ended */

export class Lab {
  root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "aye-")));
  cwd = this.path("project");
  /** @type {Record<string, string>} */
  env = {
    HOME: this.path("home"),
    TMPDIR: this.path("tmp"),
    FAKE_LOG: this.path("tmp/fake.jsonl"),
    PATH: `${this.path("bin")}:/usr/bin:/bin`,
    LANG: "C.UTF-8",
    SHELL: "/bin/bash",
    TERM: "xterm-256color",
  };

  /** @param {import("node:test").TestContext} [test] It is removed when that ends. */
  constructor(test) {
    for (const folder of ["bin", "home", "project", "tmp"]) fs.mkdirSync(this.path(folder));
    fs.symlinkSync(process.execPath, this.path("bin/node"));
    // Claude Code would else take a stray .git above it for the project's.
    spawnSync("git", ["init", "-q"], { cwd: this.cwd, env: this.env });
    test?.after(() => this.remove());
  }

  withFakeAgent() {
    fs.symlinkSync(join(BUILT, "fake-agent"), this.path("bin/claude"));
    return this;
  }

  remove() {
    spawnSync(AY, ["stop", "--all"], { env: this.env });
    fs.rmSync(this.root, { recursive: true, force: true, maxRetries: 10 });
  }

  /** @param {string} relative */
  path(relative) {
    return join(this.root, relative);
  }

  /** @param {string} relative */
  read(relative) {
    return fs.readFileSync(this.path(relative), "utf8");
  }

  /** @type {(relative: string, content: string) => string} */
  write(relative, content) {
    fs.mkdirSync(dirname(this.path(relative)), { recursive: true });
    fs.writeFileSync(this.path(relative), content, { mode: 0o755 });
    return this.path(relative);
  }

  /** What the fake agent wrote down. @type {(event: string) => any[]} */
  logged(event) {
    const lines = this.read("tmp/fake.jsonl").trim().split("\n");
    return lines.map((line) => JSON.parse(line)).filter((entry) => entry.event === event);
  }

  /** @type {(program: string, args: string[], env?: object) => import("node:child_process").ChildProcessWithoutNullStreams} */
  spawn(program, args, env) {
    return spawn(program, args, { cwd: this.cwd, env: { ...this.env, ...env } });
  }

  /** @type {(program: string, args: string[], env?: object) => Promise<Ended>} */
  run(program, args, env) {
    const child = this.spawn(program, args, env);
    child.stdin.end();
    return ended(child);
  }

  /** @type {(program: string, args: string[], env?: object) => Promise<string>} */
  async ok(program, args, env) {
    const { status, stdout, stderr } = await this.run(program, args, env);
    assert.equal(status, 0, stdout + stderr);
    return stdout;
  }

  /** Packing a debug build takes a minute, so a script that runs it is packed. `AYE_TEST_AY` is packed itself. */
  standIn() {
    return process.env.AYE_TEST_AY ?? this.write("stand-in", `#!/bin/sh\nexec '${AY}' "$@"\n`);
  }

  /** @type {(binaries: string[], address?: string) => Promise<string>} */
  async release(binaries, address = "") {
    const {
      PATH,
      CARGO_HOME = join(homedir(), ".cargo"),
      RUSTUP_HOME = join(homedir(), ".rustup"),
    } = process.env;
    const env = { PATH, CARGO_HOME, RUSTUP_HOME, AYE_RELEASES: address, npm_config_update_notifier: "false" };
    await this.ok(join(ROOT, "scripts/package"), [this.path("release"), ...binaries], env);
    return this.path("release");
  }
}

/** @type {(child: import("node:child_process").ChildProcessWithoutNullStreams) => Promise<Ended>} */
export async function ended(child) {
  const [stdout, stderr, [status, signal]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, "close"),
  ]);
  return { status, signal, stdout, stderr };
}

/** Gives a function that resolves with the stream's next match. @param {import("node:stream").Readable} stream */
export function watch(stream) {
  const chunks = stream.setEncoding("utf8")[Symbol.asyncIterator]();
  let unread = "";
  return async (/** @type {RegExp} */ pattern) => {
    for (;;) {
      const found = pattern.exec(unread);
      if (found) {
        unread = unread.slice(found.index + found[0].length);
        return found[0];
      }
      const { done, value } = await chunks.next();
      assert(!done, `no ${pattern} came, only: ${unread}`);
      unread += value;
    }
  };
}

/** Gives the address of a server on loopback, which keeps no process alive. @param {import("node:http").RequestListener} answer */
export async function serve(answer) {
  const server = createServer(answer).listen(0, "127.0.0.1").unref();
  await once(server, "listening");
  return `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`;
}

/** The variables that lead the real Claude Code, and nothing of it elsewhere, to a model with one reply. @type {(lab: Lab, reply: string) => Promise<Record<string, string>>} */
export async function realClaude(lab, reply) {
  assert(process.env.AYE_TEST_CLIS, "run scripts/test, which installs the real CLIs");
  const usage = { input_tokens: 1, output_tokens: 1 };
  const frames = [
    {
      type: "message_start",
      message: { id: "msg_1", type: "message", role: "assistant", model: "mock", content: [], usage },
    },
    { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } },
    { type: "content_block_delta", index: 0, delta: { type: "text_delta", text: reply } },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: "end_turn" }, usage },
    { type: "message_stop" },
  ];
  const url = await serve(async (request, response) => {
    if (!(await text(request).catch(() => "")).includes('"stream":true'))
      return response.writeHead(404).end();
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(frames.map((frame) => `event: ${frame.type}\ndata: ${JSON.stringify(frame)}\n\n`).join(""));
  });
  return {
    PATH: `${lab.env.PATH}:${process.env.AYE_TEST_CLIS}`,
    ANTHROPIC_BASE_URL: url,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    DISABLE_AUTOUPDATER: "1",
    HTTPS_PROXY: url,
    NO_PROXY: "127.0.0.1",
  };
}
