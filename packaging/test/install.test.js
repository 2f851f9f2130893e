// The release folder, and both installers against a server on loopback. The binaries are scripts.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { Lab, PATIENCE, ROOT, serve } from "./lab.js";

const PLATFORMS = ["linux-x64", "linux-arm64", "macos-x64", "macos-arm64", "windows-x64"];
const OLD = "#!/bin/sh\necho ay 0.0.1\n";
const BROKEN = "#!/bin/sh\nexit 1\n";
const maker = new Lab();
const release = maker.path("release");
let address = "";

/** The first part of a path names a fault of the server. @type {import("node:http").RequestListener} */
function answer(request, response) {
  const [, fault, name] = String(request.url).split("/");
  const isSums = name === "SHA256SUMS";
  const good = fs.readFileSync(join(release, name), "utf8");
  if (fault === "missing" && !isSums) return void response.writeHead(404).end();
  if (fault === "cut" && !isSums) {
    response.writeHead(200, { "content-length": good.length });
    return void response.write(good.slice(0, 9), () => response.destroy());
  }
  if (fault === "changed" && !isSums) return void response.end(`${good}touch ran\n`);
  if (fault === "unlisted") return void response.end("<html>Sign in to this network</html>");
  const sum = createHash("sha256").update(BROKEN).digest("hex");
  if (fault === "broken") return void response.end(isSums ? good.replace(/^\w+/gm, sum) : BROKEN);
  response.end(good);
}

before(async () => {
  address = await serve(answer);
  const binaries = PLATFORMS.map((it) => `${it}=${maker.write(it, `#!/bin/sh\necho ay 9.0.0 ${it}\n`)}`);
  await maker.release(binaries, `${address}/good`);
});
after(() => maker.remove());

test("a release folder has each binary bare and in an archive, and lists them all", async () => {
  const names = PLATFORMS.flatMap((it) =>
    (it.startsWith("windows") ? [".exe", ".zip"] : ["", ".tar.gz"]).map((end) => `ay-${it}${end}`),
  );
  const checked = await maker.ok("sh", ["-c", "cd ../release && shasum -c SHA256SUMS"]);
  for (const name of [...names, "install.sh", "install.ps1"]) assert(checked.includes(`${name}: OK`), name);
  await maker.ok("tar", ["-xzf", join(release, "ay-macos-arm64.tar.gz")]);
  assert.equal(await maker.ok("./ay", []), "ay 9.0.0 macos-arm64\n");
});

for (const { script, file, option } of [
  { script: "install.sh", file: "ay", option: "--dir" },
  { script: "install.ps1", file: "ay.exe", option: "-Dir" },
]) {
  /** @type {(lab: Lab, args: string[], env?: object, folder?: string) => ReturnType<Lab["run"]>} */
  const install = (lab, args, env, folder = release) => {
    const words = [join(folder, script), option, "my [bin]", ...args];
    if (script === "install.sh") return lab.run("sh", words, env);
    const quiet = {
      PATH: process.env.PATH,
      POWERSHELL_TELEMETRY_OPTOUT: "1",
      POWERSHELL_UPDATECHECK: "Off",
      TERM: "dumb",
    };
    // An error's own view wraps its lines.
    const command = `try { & ${words.map((it) => (it === option ? it : `'${it}'`)).join(" ")} } catch { [Console]::Error.WriteLine("$_"); exit 1 }`;
    return lab.run("pwsh", ["-NoProfile", "-Command", command], { ...quiet, ...env });
  };
  const target = `project/my [bin]/${file}`;

  describe(script, { concurrency: 2 }, () => {
    test("replaces an older Aye from its built-in address, and points to the demo", PATIENCE, async (t) => {
      const lab = new Lab(t);
      lab.write(target, OLD);
      const running = fs.openSync(lab.path(target), "r");
      const { status, stdout, stderr } = await install(lab, []);
      assert.equal(status, 0, stderr);
      assert.match(stdout, /Installed ay 9\.0\.0 .*ay demo.*ay setup/s);
      assert.match(await lab.ok(lab.path(target), []), /^ay 9/);
      assert.equal(fs.readFileSync(running, "utf8"), OLD);
      assert.deepEqual(fs.readdirSync(lab.path("project/my [bin]")), [file]);
    });

    test("takes a folder, and an argument outranks the variable", PATIENCE, async (t) => {
      const { status, stderr } = await install(new Lab(t), [`${release}/`], {
        AYE_RELEASES: `${address}/missing`,
      });
      assert.equal(status, 0, stderr);
    });

    for (const [fault, said] of Object.entries({
      changed: /checksum of ay-.* is wrong/,
      cut: /cannot get/i,
      missing: /cannot get/i,
      unlisted: /does not list ay-/,
      broken: /does not run here/,
    }))
      test(`keeps the old binary if the new one is ${fault}`, PATIENCE, async (t) => {
        const lab = new Lab(t);
        lab.write(target, OLD);
        const { status, stderr } = await install(lab, [], { AYE_RELEASES: `${address}/${fault}` });
        assert.match(stderr, said);
        assert.deepEqual([status, lab.read(target)], [1, OLD]);
        assert.deepEqual(fs.readdirSync(lab.path("project/my [bin]")), [file]);
        assert(!fs.existsSync(lab.path("project/ran")));
      });

    test("leaves another program of that name alone", PATIENCE, async (t) => {
      const lab = new Lab(t);
      lab.write(target, "#!/bin/sh\necho 1.2.3\n");
      assert.match((await install(lab, [])).stderr, /is not a working Aye/);
      assert.match(lab.read(target), /1\.2\.3/);
    });

    test("needs an address, and one that is safe", PATIENCE, async (t) => {
      const lab = new Lab(t);
      assert.match(
        (await install(lab, [], {}, join(ROOT, "packaging"))).stderr,
        /no release folder is known/i,
      );
      assert.match((await install(lab, [address.replace("http", "ftp")])).stderr, /is not https/);
    });
  });
}

test("the action installs the release of its own tag", async (t) => {
  const lab = new Lab(t);
  const action = lab.path("_actions/owner/aye/v9.0.0/packaging");
  fs.cpSync(join(ROOT, "packaging"), action, { recursive: true });
  fs.cpSync(release, lab.path("server/owner/aye/releases/download/v9.0.0"), { recursive: true });
  await lab.ok("bash", [join(action, "action.sh"), "install"], {
    GITHUB_PATH: lab.path("path"),
    GITHUB_SERVER_URL: lab.path("server"),
    INPUT_NPM_PACKAGE: "",
    INPUT_RELEASES: "",
    RUNNER_TEMP: lab.path("tmp"),
  });
  assert.match(await lab.ok(join(lab.read("path").trim(), "ay"), []), /^ay 9/);
});

test("install.sh chooses the binary by uname", async (t) => {
  const lab = new Lab(t);
  for (const [system, machine, said] of [
    ["Linux", "aarch64", "linux-arm64"],
    ["Darwin", "x86_64", "macos-x64"],
    ["Darwin", "arm64", "macos-arm64"],
    ["Linux", "riscv64", "no release for riscv64"],
  ]) {
    lab.write("bin/uname", `#!/bin/sh\n[ $1 = -s ] && echo ${system} || echo ${machine}\n`);
    const { stdout, stderr } = await lab.run("sh", [join(release, "install.sh")]);
    assert((stdout + stderr).includes(said), stdout + stderr);
  }
  assert(fs.existsSync(lab.path("home/.local/bin/ay")));
});
