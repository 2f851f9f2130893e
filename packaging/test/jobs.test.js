// The scripts of the GitHub Action and of the image, with no runner and no container.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { AWKWARD, AY, Lab, PATIENCE, ROOT, realClaude } from "./lab.js";

const ACTION = join(ROOT, "packaging/action.sh");

/** @param {import("node:test").TestContext} t */
function labWithAye(t) {
  const lab = new Lab(t);
  fs.symlinkSync(AY, lab.path("bin/ay"));
  return lab;
}

/** @type {(lab: Lab, inputs: object) => ReturnType<Lab["run"]>} */
const step = (lab, inputs) =>
  lab.run("bash", [ACTION, "run"], {
    GITHUB_OUTPUT: lab.path("output"),
    RUNNER_TEMP: lab.path("tmp"),
    INPUT_ARGS: "",
    INPUT_CLI: "claude",
    INPUT_CLI_ARGS: "",
    INPUT_DONE_WHEN: "",
    INPUT_EXIT_ON_IDLE: "0",
    INPUT_FOR: "30m",
    ...inputs,
  });

describe("the action", { concurrency: 2 }, () => {
  test("puts no expression in a script", () => {
    const scripts = fs.readFileSync(join(ROOT, "action.yml"), "utf8").match(/^ *run: .*/gm) ?? [];
    assert(scripts.length > 0 && scripts.every((line) => /run: exec [^{}]*$/.test(line)), scripts.join("\n"));
  });

  test("takes inputs as text, and fences in what the model says", PATIENCE, async (t) => {
    const lab = labWithAye(t).withFakeAgent();
    const prompt = `${AWKWARD} @say{status=0}`;
    const { status, stdout, stderr } = await step(lab, {
      INPUT_PROMPT: prompt,
      ANTHROPIC_API_KEY: "sk-ant-mock",
      INPUT_CLI_ARGS: "--model\n$(touch pwned) *\n",
    });
    assert.equal(status, 0, stderr);
    assert.equal(lab.logged("prompt")[0].text, prompt);
    assert(lab.logged("start")[0].args.includes("$(touch pwned) *"));
    assert.deepEqual(fs.readdirSync(lab.cwd), [".git"]);
    assert(!fs.existsSync(lab.path("home/.claude.json")));
    assert.match(stdout, /^::stop-commands::(\w{32})\n.*● status=0\n+::\1::\n$/s);
    assert.match(lab.read("output"), /^logs=\S*\nstatus=0\nresult<<(\w{32})\n.*● status=0\n\1\n$/s);
  });

  test("fails with the turn, or with a check that never passes", PATIENCE, async (t) => {
    const lab = labWithAye(t).withFakeAgent();
    assert.equal((await step(lab, { INPUT_PROMPT: "@fail{API Error: 400 bad}" })).status, 1);
    const loop = { INPUT_DONE_WHEN: "test -e made", INPUT_ARGS: "--loops=1" };
    assert.equal((await step(lab, { ...loop, INPUT_PROMPT: "@say{it is made}" })).status, 4);
    assert.equal((await step(lab, { ...loop, INPUT_PROMPT: "@run{touch made}" })).status, 0);
    assert.deepEqual(lab.read("output").match(/^status=.*/gm), ["status=1", "status=4", "status=0"]);
  });
});

test(
  "the image's entry point gets a new Claude Code to take its key, and ends by itself",
  PATIENCE,
  async (t) => {
    const lab = labWithAye(t);
    const env = {
      ...(await realClaude(lab, "All is well.")),
      ANTHROPIC_API_KEY: `sk-ant-mock-${"0123456789".repeat(3)}`,
    };
    const said = await lab.ok(
      join(ROOT, "packaging/entrypoint.sh"),
      ["--cli=claude", "--", "how", "is", "it?"],
      env,
    );
    assert.equal(said, "All is well.\n");
  },
);
