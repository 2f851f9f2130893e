// The packed tarball, installed in an empty project.

import assert from "node:assert/strict";
import { once } from "node:events";
import * as fs from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { pathToFileURL } from "node:url";
import { AWKWARD, AY, ended, Lab, PATIENCE, ROOT, realClaude, watch } from "./lab.js";

const consumer = new Lab();
const command = consumer.path("project/node_modules/.bin/ay");
/** @type {typeof import("../../npm/index.js")} */
let aye;

/** @type {(lab: Lab) => {cwd: string, env: Record<string, string>}} */
const inside = ({ cwd, env }) => ({ cwd, env });
const BLOCK = "@run{sleep 600}";

/** @type {(lab: Lab, isIt: (event: import("../../npm/index.js").AgentEvent) => boolean) => Promise<any>} */
async function until(lab, isIt) {
  for await (const event of aye.events(inside(lab))) if (isIt(event)) return event;
}

before(async () => {
  const release = await consumer.release([consumer.standIn()]);
  const tarball = join(release, String(fs.readdirSync(release).find((name) => name.endsWith(".tgz"))));
  consumer.write("project/package.json", '{"type": "module"}');
  await consumer.ok("npm", ["install", "--offline", "--ignore-scripts", "--no-audit", tarball], {
    PATH: process.env.PATH,
  });
  const entry = consumer.write(
    "project/entry.js",
    'export * from "aye-cli"; export { default } from "aye-cli";',
  );
  aye = await import(pathToFileURL(entry).href);
});
after(() => consumer.remove());

describe("the command", { concurrency: 2 }, () => {
  test("has the version of its package", PATIENCE, async () => {
    const { version, scripts, dependencies } = JSON.parse(
      consumer.read("project/node_modules/aye-cli/package.json"),
    );
    assert.deepEqual(
      [await consumer.ok(command, ["--version"]), scripts, dependencies],
      [`ay ${version}\n`, undefined, undefined],
    );
  });

  test("comes with the licences of its libraries", () => {
    const notices = consumer.read("project/node_modules/aye-cli/NOTICES.txt");
    for (const sign of [/^nucleo-matcher .*MPL-2.0/m, /^Mozilla Public License/m, /xterm.js authors/])
      assert.match(notices, sign);
    assert.doesNotMatch(notices, /^(proptest|aye-\w+) /m);
  });

  test("passes on arguments, stdin and the exit status", PATIENCE, async (t) => {
    const lab = new Lab(t);
    lab.write("bin/claude", '#!/bin/sh\ncat; for last; do :; done; printf %s "$last"; exit 7\n');
    const child = lab.spawn(command, ["claude", "mcp", "a $b 'c'"]);
    child.stdin.end("in ");
    const { status, stdout } = await ended(child);
    assert.deepEqual([status, stdout], [7, "in a $b 'c'"]);
  });

  test("ends the agent on SIGTERM before it exits itself", PATIENCE, async (t) => {
    const lab = new Lab(t).withFakeAgent();
    const child = lab.spawn(command, ["claude", BLOCK]);
    const [exit, { pid }] = [once(child, "exit"), await until(lab, (it) => it.event === "started")];
    await until(lab, (it) => it.event === "prompted");
    child.kill();
    assert.deepEqual(await exit, [143, null]);
    assert.throws(() => process.kill(pid, 0), { code: "ESRCH" });
  });

  test("dies of the signal that the binary died of", PATIENCE, async (t) => {
    const lab = new Lab(t);
    const child = lab.spawn(command, ["serve", "--port=0"]);
    await watch(child.stdout)(/http/);
    child.kill("SIGINT");
    assert.deepEqual(await once(child, "exit"), [null, "SIGINT"]);
  });

  test("hands over the terminal, with Ctrl+Z and fg", {
    ...PATIENCE,
    skip: process.platform !== "linux",
  }, async (t) => {
    const lab = new Lab(t).withFakeAgent();
    fs.symlinkSync(command, lab.path("bin/ay"));
    const shell = "stty rows 30 cols 100; PS1='shell> ' exec bash --norc --noediting -i";
    const terminal = lab.spawn("script", ["-qec", shell, "/dev/null"]);
    t.after(() => terminal.kill("SIGKILL"));
    const shown = watch(terminal.stdout);
    for (const [sign, keys] of /** @type {[RegExp, string][]} */ ([
      [/shell> /, "ay claude\r"],
      [/for shortcuts/, "\x1a"],
      [/Stopped.*shell> /s, "fg\r"],
      [/for shortcuts/, "/exit\r"],
      [/shell> /, "echo status $?; exit\r"],
    ])) {
      await shown(sign);
      terminal.stdin.write(keys);
    }
    assert.equal(await shown(/status \d+/), "status 0");
  });
});

describe("the library", { concurrency: 3 }, () => {
  test("runs the real Claude Code", PATIENCE, async (t) => {
    const lab = new Lab(t);
    lab.write("home/.claude.json", '{"hasCompletedOnboarding": true}');
    const env = { ...lab.env, ...(await realClaude(lab, "All is well.")), ANTHROPIC_AUTH_TOKEN: "mock" };
    const { exitCode, result, stderr } = await aye.default({
      cwd: lab.cwd,
      env,
      prompt: "--how is it?",
      exitOnIdle: 0,
    });
    assert.deepEqual([exitCode, result], [0, "All is well."], stderr);
  });

  test("keeps a prompt and the CLI's arguments as they are", PATIENCE, async (t) => {
    const lab = new Lab(t).withFakeAgent();
    // No system takes an argument of this size.
    const prompt = `${AWKWARD} ${"x".repeat(300_000)} @say{done}`;
    const cliArgs = ["--name", "a b; $c"];
    const outcome = await aye.default({
      ...inside(lab),
      prompt,
      cli: "claude",
      cliArgs,
      exitOnIdle: 1,
      logFile: "-run.log",
    });
    assert.equal(outcome.exitCode, 0, outcome.stderr);
    assert.match(outcome.result, /● done$/);
    assert(lab.logged("prompt")[0].text === prompt);
    assert(lab.logged("start")[0].args.join("|").includes(cliArgs.join("|")));
    assert.match(lab.read("project/-run.log"), /done/);
  });

  test("outlasts a crash unless told not to", PATIENCE, async (t) => {
    const prompt = "@run{mkdir crashed && kill -9 $PPID}";
    for (const continueOnCrash of [true, false]) {
      const lab = new Lab(t).withFakeAgent();
      const { exitCode } = await aye.run({ ...inside(lab), prompt, exitOnIdle: 0, continueOnCrash });
      assert.deepEqual([exitCode, lab.logged("start").length], continueOnCrash ? [0, 2] : [137, 1]);
    }
  });

  test("resolves for a failed turn, and rejects wrong usage", PATIENCE, async (t) => {
    const options = {
      ...inside(new Lab(t).withFakeAgent()),
      prompt: "@fail{API Error: 400 bad}",
      exitOnIdle: 0,
    };
    assert.equal((await aye.run(options)).exitCode, 1);
    const failing = new Lab(t);
    failing.write("bin/claude", "#!/bin/sh\nexit 2\n");
    assert.equal((await aye.run({ ...options, ...inside(failing), continueOnCrash: false })).exitCode, 2);
    for (const wrong of [{ cli: "ls" }, { cli: "--help" }, { prompt: " " }, { prompt: "x".repeat(3 << 20) }])
      await assert.rejects(aye.run({ ...options, ...wrong }), { name: "AyError", exitCode: 2 });
    await assert.rejects(aye.run({ ...options, exitOnIdle: -1 }), TypeError);
    await assert.rejects(aye.run({ ...options, cwd: join(options.cwd, "gone") }), /cannot run ay in .*gone/);
    await assert.rejects(aye.wait("--help", options), /no agent matches/);
    await assert.rejects(aye.events({ ...options, agent: "nobody" }).next(), aye.AyError);
  });

  test("stops the agent of an aborted run", PATIENCE, async (t) => {
    const [lab, abort] = [new Lab(t).withFakeAgent(), new AbortController()];
    const running = aye.run({ ...inside(lab), prompt: BLOCK, signal: abort.signal });
    const { pid } = await until(lab, (it) => it.event === "started");
    abort.abort();
    await assert.rejects(running, { name: "AbortError" });
    assert.throws(() => process.kill(pid, 0), { code: "ESRCH" });
  });

  test("starts, lists, sends, waits and stops", PATIENCE, async (t) => {
    const lab = new Lab(t).withFakeAgent();
    const here = inside(lab);
    const { id } = await aye.start({ ...here, name: "api" });
    assert.deepEqual(
      (await aye.list(here)).map((it) => [it.id, it.name]),
      [[id, "api"]],
    );
    const message = `${AWKWARD} @say{pong}`;
    const { reply, ...sent } = await aye.send("api", message, { ...here, wait: true });
    assert.deepEqual(sent, { id, exitCode: 0, reason: null });
    assert.match(String(reply), /● pong$/);
    assert.equal(lab.logged("prompt")[0].text, message);
    assert.equal((await aye.wait(id, here)).state, "idle");
    await aye.send(id, BLOCK, here);
    assert.equal((await aye.wait(id, { ...here, timeout: 1 })).exitCode, 4);
    await aye.stop(id, here);
    assert.deepEqual([await aye.list(here), (await aye.list({ ...here, all: true })).length], [[], 1]);
    const seen = [];
    for await (const { event } of aye.events({ ...here, agent: id, follow: false })) seen.push(event);
    assert(seen.includes("started") && seen.includes("exited"), seen.join());
  });

  test("talks with the binary in a channel", PATIENCE, async (t) => {
    const lab = new Lab(t);
    const host = lab.spawn(AY, ["serve", "--signal-only", "--port=0"]);
    t.after(() => host.kill());
    const sighost = (await watch(host.stdout)(/.+\n/)).trim();
    const [invite] = /\S+:\/\/\S+/.exec(await lab.ok(AY, ["ch", "mk", "room", "--sighost", sighost])) ?? [""];
    const pipe = lab.spawn(AY, ["ch", "pipe", "room"]);
    t.after(() => pipe.kill());
    const script = consumer.write(
      "project/echo.js",
      `import { AyChannel } from "aye-cli/channels";
      const channel = new AyChannel(process.argv[2]);
      channel.on("message", ({ text }) => text === "ping" && channel.send("pong"));
      await channel.send("here");
      process.stdin.resume().on("end", () => channel.close());`,
    );
    const echo = lab.spawn("node", [
      ...("WebSocket" in globalThis ? [] : ["--experimental-websocket"]),
      script,
      invite,
    ]);
    t.after(() => echo.kill());
    const [heard, exit] = [watch(pipe.stdout), ended(echo)];
    await heard(/here/);
    pipe.stdin.write("ping\n");
    await heard(/pong/);
    echo.stdin.end();
    assert.equal((await exit).status, 0);
  });

  test("has types that a strict project accepts, and that catch mistakes", PATIENCE, async () => {
    consumer.write(
      "project/use.ts",
      `import aye, { type Agent, AyError, events, list, send } from "aye-cli";
      import { AyChannel } from "aye-cli/channels";
      const { exitCode, result } = await aye({ prompt: "a", cliArgs: ["b"], exitOnIdle: 1, continueOnCrash: true });
      const agents: Agent[] = await list({ all: true });
      const { reply } = await send(agents[0].id, result.trim() + exitCode.toFixed(), { wait: true });
      for await (const it of events()) if (it.event === "notice") it.message.trim();
      new AyChannel("invite").on("message", ({ text }) => text.trim());
      export const status = (error: AyError): number => error.exitCode;
      // @ts-expect-error
      await aye({ prompt: "a", exitOnIdle: "5s" });
      // @ts-expect-error
      reply.trim();
      // @ts-expect-error
      for await (const it of events()) it.message;
      // @ts-expect-error
      new AyChannel("invite").on("message", ({ nothing }) => nothing);`,
    );
    const options =
      "--strict --noEmit --skipLibCheck false --module nodenext --target es2022 --lib es2022 use.ts";
    await consumer.ok(join(ROOT, "node_modules/.bin/tsc"), options.split(" "));
  });
});
