// The stories of the channel library, its widget and the shared console.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { setTimeout } from "node:timers/promises";
import { ay, onScreen, open, origin, origins, play, press, run, serve, shows, start } from "./stage.js";

async function until(what, probe) {
  for (const began = Date.now(); !(await probe()); await setTimeout(25))
    assert(Date.now() - began < 90000, `gave up waiting for ${what}`);
}

/** A project of its own. `prefix` puts its commands in a network. */
function member(name, prefix = []) {
  const cwd = `${process.env.LAB}/${name}`;
  mkdirSync(cwd);
  const ch = (...args) => run(["ay", "ch", ...args], { cwd });
  const thread = async () => (await ch("read", "t", "--json")).split("\n").filter(Boolean).map(JSON.parse);
  function hold(...args) {
    const [program, ...words] = [...prefix, "ay", "ch", ...args];
    const child = spawn(program, words, { cwd, stdio: ["ignore", "ignore", "pipe"] });
    let notes = "";
    child.stderr.on("data", (text) => (notes += text));
    return {
      notes: (text) => until(`${name} to say ${text}`, () => notes.includes(text)),
      kill: () => child.kill("SIGKILL") && once(child, "exit"),
    };
  }
  return { ch, thread, hold };
}

/** Another site's page, which allows only what the widget needs. */
async function site(snippet, host) {
  const policy = `default-src 'none'; script-src 'unsafe-inline' ${host}; connect-src ${host.replace("http", "ws")}; require-trusted-types-for 'script'`;
  const server = createServer((_, response) =>
    response
      .writeHead(200, { "content-type": "text/html; charset=utf-8", "content-security-policy": policy })
      .end(`<body>${snippet.replace("channel.mount", "(window.channel = channel).mount")}`),
  ).listen(0, "127.0.0.1");
  await once(server, "listening");
  origins.push(`http://localhost:${server.address().port}`, host);
  return origins.at(-2);
}

async function write(page, text) {
  await page.getByRole("textbox", { name: "Message" }).fill(text);
  await press(page, "Send");
  await shows(page.getByRole("log"), text);
}

async function converge(host, [a, b], peers) {
  const invite = await a.ch("mk", "t", "--sighost", host, "--name=first");
  await b.ch("join", invite, "--as=t", "--name=second");
  const syncs = [a.hold("sync", "t"), b.hold("sync", "t")];
  const snippet = await a.ch("embed", "t");
  assert(!snippet.includes(invite.slice(-64)));
  const page = await open(await site(snippet, host));
  await press(page, "Open chat");
  await page.getByLabel("Invite").fill(invite.replace(/.$/, (digit) => (digit === "0" ? "1" : "0")));
  await press(page, "Join");
  await shows(page, "The invite is mistyped");
  await page.getByLabel("Invite").fill(invite);
  await press(page, "Join");
  await Promise.all(syncs.map((it) => it.notes(peers)));

  const markup = "<img src=x onerror=alert(1)><b>bold</b>";
  await a.ch("send", "t", markup);
  await b.ch("send", "t", "検証 🙂\n".repeat(3000));
  await shows(page, markup);
  await shows(page, "検証");
  assert.equal(await page.locator("li img, li p b").count(), 0);
  await write(page, "from the widget");
  await until("the widget's message", async () => (await b.thread()).length === 3);

  await syncs[1].kill();
  await Promise.all([
    a.ch("send", "t", "a, meanwhile"),
    b.ch("send", "t", "b, away"),
    write(page, "widget, meanwhile"),
  ]);
  await until("a to have five", async () => (await a.thread()).length === 5);
  // So b learns a's message from the browser, and a learns b's from b.
  await syncs[0].kill();
  b.hold("sync", "t");
  await until("b to catch up", async () => (await b.thread()).length === 6);
  await shows(page, "b, away");
  a.hold("sync", "t");
  await until("a to catch up", async () => (await a.thread()).length === 6);
  const ids = (messages) => messages.map((it) => it.id);
  const inPage = () => page.evaluate(() => window.channel.messages());
  assert.deepEqual(ids(await a.thread()), ids(await b.thread()));
  assert.deepEqual(ids(await a.thread()), ids(await inPage()));
  return { page, inPage };
}

await play({
  async direct() {
    const host = await serve("--signal-only");
    const members = [member("a"), member("b")];
    const { page, inPage } = await converge(origin, members, "2 direct");
    // With the server gone, nothing but a data channel can carry this.
    await page.evaluate(async () => {
      await window.channel.close();
      const both = new Promise((resolve) => window.channel.on("peers", (it) => it.direct === 2 && resolve()));
      await Promise.all([window.channel.start(), both]);
    });
    await write(page, "all direct");
    await until("both", async () =>
      (await Promise.all(members.map((it) => it.thread()))).every((it) => it.length === 7),
    );
    const before = await inPage();
    const library = await Promise.all(
      [...new Set(await page.evaluate(() => performance.getEntriesByType("resource").map((it) => it.name)))]
        .filter((url) => url.includes("/w/"))
        .map(async (url) => [url, await (await fetch(url.replace("aye.localhost", "127.0.0.1"))).text()]),
    );
    await host.kill();
    await members[0].ch("send", "t", "with no server");
    await shows(page, "with no server");

    // The replica, the key and the secret are all in the browser.
    const headers = { "access-control-allow-origin": "*", "content-type": "text/javascript" };
    for (const [url, body] of library) await page.route(url, (route) => route.fulfill({ headers, body }));
    await page.reload();
    await press(page, "Open chat");
    await shows(page, "goes out later");
    await write(page, "offline");
    const after = await inPage();
    assert.deepEqual(after.slice(0, 7), before);
    assert.equal(after.at(-1).author, before.at(-1).author);
    await serve("--signal-only");
    await until("the offline message", async () => (await members[1].thread()).at(-1).text === "offline");
  },

  // It runs in a network of its own, and so do the host and each member. A link-local address would come up
  // a second late, while the page loads.
  async relayed() {
    const inside = (name) => ["ip", "netns", "exec", name];
    await run([
      "sh",
      "-ec",
      `mount -t tmpfs none /run; ip link set lo up; ip link add name switch type bridge; ip link set switch addrgenmode none
       ip addr add 10.9.0.9/24 dev switch; ip link set switch up; ip rule add ipproto udp prohibit
       for n in 1 2 3; do
         ip netns add n$n; ip link add name v$n type veth peer name eth0 netns n$n; ip link set v$n addrgenmode none
         ip link set v$n master switch up; ip -n n$n addr add 10.9.0.$n/24 dev eth0; ip -n n$n link set eth0 up
         ip -n n$n rule add ipproto udp prohibit; ip -n n$n -6 rule add ipproto udp prohibit
       done`,
    ]);
    const host = await start([
      ...inside("n1"),
      "ay",
      "serve",
      "--signal-only",
      "--host=10.9.0.1",
      "--no-tls",
    ]);
    await converge(host.link, [member("a", inside("n2")), member("b", inside("n3"))], "0 direct, 2 relayed");
  },

  async vectors() {
    await serve("--signal-only");
    const vectors = JSON.parse(
      readFileSync(new URL("../../../../channel/tests/vectors.json", import.meta.url)),
    );
    const a = member("a");
    await a.ch("mk", "t", "--sighost", origin);
    const address = await site(await a.ch("embed", "t", "--from-url"), origin);
    const page = await open(`${address}/page?from=mail#top`);
    const got = await page.evaluate(
      async ([origin, { topic, room, messages, refused, link, invites }]) => {
        const parts = ["keys", "message", "replica", "frames", "invite"].map(
          (name) => import(`${origin}/w/${name}.js`),
        );
        const it = Object.assign({}, ...(await Promise.all(parts)));
        const [secret, replica, signedAnew, frames] = [
          await it.secretOfTopic(topic),
          new it.Replica(),
          [],
          [],
        ];
        for (const { signed, pkcs8, latest, who } of messages) {
          const privateKey = await crypto.subtle.importKey("pkcs8", it.fromHex(pkcs8), "Ed25519", false, [
            "sign",
          ]);
          const { name, role, re, text, author, prev, at } = signed;
          const own = await it.sign(
            { name, role, re, text },
            { privateKey, publicKey: it.fromHex(author) },
            room,
            prev,
            latest,
            at,
          );
          signedAnew.push({ who, pkcs8, latest, signed: own.signed, id: own.place[2] });
          await replica.merge([signed], room);
        }
        await replica.merge([...refused, null, {}], room);
        const key = await it.frameKey(secret, ...[link.agreed, link.sender, link.receiver].map(it.fromHex));
        const [sealer, opener] = [new it.Sealer(key), new it.Opener(key)];
        for (const { text, frame } of link.frames) {
          const opened = [];
          for (const one of [frame.replace(/.$/, "$&00"), frame, frame])
            opened.push(...(await opener.open(it.fromHex(one))));
          frames.push({
            text: opened.map((one) => new TextDecoder().decode(one)).join(),
            frame: it.toHex((await sealer.seal(it.encode(text)))[0]),
          });
        }
        const read = (text) => Promise.try(() => it.parseInvite(text).origin).catch(() => null);
        return {
          secret: it.toHex(secret),
          room: await it.roomOf(secret),
          token: it.toHex(await it.tokenOf(secret)),
          messages: signedAnew,
          order: replica.entries.map((one) => one.place[2]),
          print: await it.printOf(replica.entries),
          link: { ...link, frames },
          invites: await Promise.all(invites.map(async ([text]) => [text, await read(text)])),
        };
      },
      [origin, vectors],
    );
    assert.deepEqual({ ...vectors, ...got }, vectors);

    // Two long histories with holes in each, which take every kind of question both ways.
    const b = member("b");
    await b.ch("mk", "t", "--topic", `${address}/page`, "--sighost", origin);
    await page.waitForFunction(() => window.channel);
    const own = page.evaluate(async () => {
      for (let number = 0; number < 100; number++) await window.channel.send(`page ${number}`);
    });
    await run(["sh", "-c", "seq 1500 | AYE_DIRECT=off ay ch pipe t"], { cwd: `${process.env.LAB}/b` });
    await own;
    await page.evaluate(() => window.channel.close());
    for (const text of ["x", "y"]) await b.ch("send", "t", text);
    await page.evaluate(() => window.channel.send("z"));
    b.hold("sync", "t");
    const inPage = () => page.evaluate(async () => (await window.channel.messages()).map((it) => it.id));
    await until(
      "all of it",
      async () => (await inPage()).length === 1603 && (await b.thread()).length === 1603,
    );
    assert.deepEqual(
      await inPage(),
      (await b.thread()).map((it) => it.id),
    );
  },

  async lifetime() {
    await serve("--signal-only");
    const a = member("a");
    const invite = await a.ch("mk", "t", "--sighost", origin);
    await a.ch("send", "t", "hello");
    a.hold("sync", "t");
    const snippet = (await a.ch("embed", "t")).replace("</script>", `channel.start("${invite}")</script>`);
    const page = await open(await site(snippet, origin));
    await press(page, "Open chat");
    await shows(page, "hello");
    await write(page, "with the script's secret");

    // As a framework does that mounts a part twice.
    await page.evaluate(() => Promise.all([window.channel.close(), window.channel.start()]));
    await a.ch("send", "t", "again");
    await shows(page, "again");
    const [count, starts] = await page.evaluate(async () => {
      let starts = 0;
      await window.channel.on("ready", () => starts++).close();
      return [(await window.channel.messages()).length, starts];
    });
    assert.deepEqual([count, starts], [3, 0]);
  },

  async claude() {
    await serve();
    await ay("claude", "-d", "--name=helper");
    const invite = await ay("ch", "mk", "t", "--sighost", origin);
    const snippet = `<script>window.AY_CH_LINK = "${invite}"</script>${await ay("ch", "embed", "t", "--placeholder")}`;
    const page = await open(await site(snippet, origin));
    await press(page, "Open chat");
    await write(page, "@say{too early}");
    spawn("ay", ["ch", "bind", "t", "helper", "--from", await page.evaluate(() => window.channel.author)], {
      stdio: "ignore",
    });
    await shows(page, "listens to");
    await write(page, "@say{The build is green.}");
    await shows(page.locator("li.agent"), "The build is green.");
    assert.equal(await page.locator("li.agent").count(), 1);
    assert.match(await ay("read", "helper"), /channel "t" from "visitor"/);
  },

  async share() {
    await serve("--signal-only");
    const sharing = ["ay", "serve", "--share", "--port=0", "--sighost", origin];
    const hub = await start(sharing);
    await ay("claude", "-d", "--name=worker", "@say{ready}");
    const owner = await open(hub.link);
    await owner.getByRole("link", { name: "worker", exact: true }).click();
    await owner.locator("html[data-path=direct]").waitFor();
    assert(!owner.url().includes("share"));
    await owner.getByRole("textbox", { name: /^Message/ }).fill("@say{from afar}");
    await press(owner, "Send");
    await onScreen(owner, "from afar");

    const more = (...args) => ay("serve", "share", ...args);
    const reader = await open(await more("reader", "--read-only"));
    await shows(reader, "read-only");
    const statuses = await reader.evaluate(async () => {
      const { tunnel } = await import("/share.js");
      const asks = [
        ["agents"],
        ["agents/worker/send", '{"text": "no"}'],
        ["login", "{}"],
        ["agents/../../metrics"],
      ];
      return Promise.all(asks.map(async (ask) => (await tunnel.fetch(...ask)).status));
    });
    assert.deepEqual(statuses, [200, 403, 403, 404]);
    await ay("serve", "token", "revoke", "reader");
    await shows(reader, /expired or was revoked|this link has ended/);
    await shows(await open(await more("--expires=2s")), /expired or was revoked|this link has ended/);
    await shows(await open(hub.link.slice(0, -1)), "cut short");

    await hub.kill();
    await shows(owner, "out of reach");
    await start(["env", "AYE_DIRECT=off", ...sharing]);
    await ay("send", "worker", "@say{after the restart}");
    await owner.reload();
    await onScreen(owner, "after the restart");
    await shows(await open(origin), "ay serve --share");
  },
});
