// The dashboard's stories.

import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { ay, onScreen, open, origin, play, press, serve, shows } from "./stage.js";

let hub = await serve();

const tile = (page, name) => page.locator(`.tile[aria-label="${name}"]`);
const tab = (page, name) => page.getByRole("tab", { name }).click();

const stories = {
  async steer() {
    const questions = [
      ["Which colour?", true, ["Red", "Blue"]],
      ["How many?", false, ["2", "4"]],
    ].map(([question, multiSelect, labels]) => ({
      question,
      header: labels[0],
      multiSelect,
      options: labels.map((label) => ({ label, description: label })),
    }));
    await ay("claude", "-d", "--name=asker", `@tool{AskUserQuestion ${JSON.stringify({ questions })}}`);
    writeFileSync("score", "1");
    await ay("loop", "claude", "@run{echo 7 > score}", "-l", "5", "-d", "1h", "--detach", "--name=night");

    const owner = await open(origin);
    await shows(owner, "Sign in to Aye");
    await owner.goto(hub.link);
    await press(owner, "Menu");
    assert(!owner.url().includes("token"));
    await press(owner, "Set a password");
    await owner.getByLabel("New password").fill("correct horse");
    // A toast may be gone before a look from outside finds it.
    await owner.evaluate(() => {
      new MutationObserver(() => {
        const toast = document.querySelector(".toast");
        if (toast?.checkVisibility()) window.toasted = toast.textContent;
      }).observe(document.body, { childList: true });
    });
    await press(owner, "Set password");
    await owner.waitForFunction(() => window.toasted === "The password is set.");
    await owner.close();
    const page = await open(origin);
    for (const password of ["wrong", "correct horse"]) {
      await page.getByLabel("Password").fill(password);
      await press(page, "Sign in");
      await shows(page, password === "wrong" ? "not the password" : "Needs you");
    }

    await onScreen(tile(page, "asker"), "Which colour?");
    const inbox = page.getByRole("region", { name: "Inbox" });
    await press(inbox, "[ ] Blue");
    await shows(inbox, "[✔] Blue");
    assert.equal(await inbox.getByRole("button", { name: "Type something" }).count(), 0);
    await press(inbox, "Next");
    await shows(inbox, "How many?");
    for (const label of ["4", "Submit answers"]) await press(inbox, label);
    for (const answer of ["→ Blue", "→ 4"]) await onScreen(tile(page, "asker"), answer);

    await page.getByRole("link", { name: "Maximise night" }).click();
    await page.locator("#round-1", { hasText: "done" }).waitFor();
    await tab(page, "Changes");
    await shows(page.getByRole("tabpanel"), "+7");
    await tab(page, "Settings");
    await page.getByLabel("loops").fill("+3");
    await press(page, "Save");
    await shows(page.locator("main > header"), "round 1/8");

    await press(page, "New agent");
    await page.getByLabel("Task").fill("@rows{2}");
    await page.mouse.click(5, 500);
    await page.getByLabel("Name").fill("fresh");
    await page.getByLabel("Folder").fill(process.cwd());
    await press(page, "Start");
    await onScreen(page, "row 2 of 2");

    await hub.kill();
    await shows(page, "The hub is out of reach");
    await ay("send", "fresh", "--wait", "@rows{3}");
    hub = await serve();
    await onScreen(page, "row 3 of 3");
    await page.getByLabel("Message to fresh").fill("@rows{4}");
    await page.keyboard.press("Enter");
    await onScreen(page, "row 4 of 4");
    await press(page, "Stop");
    await press(page.getByRole("dialog"), "Stop");
    await shows(page, "It has ended");
  },

  async text() {
    const tag = "<script>window.ran=1</script><img src=x onerror=window.ran=1>";
    const folder = "<img src=x onerror=window.ran=1>";
    mkdirSync(folder);
    await hub.kill();
    hub = await serve(`--name=${tag}`);
    writeFileSync(`${process.env.HOME}/.aye/config.toml`, "[rules]\nask = ['Bash(touch held:*)']");
    const script = `${tag} @run{echo '${tag}' > '${folder}.txt'} @say{${tag}}`;
    await ay(
      "loop",
      script,
      "-l",
      "2",
      "-d",
      "1h",
      "--detach",
      "--name=a",
      `--cwd=${folder}`,
      `--done-when=echo '${tag}'; false`,
    );
    await ay("claude", "-d", "--name=b", `@gated{touch held '${tag}'}`);
    await ay("todo", "new", tag, `--owner=${tag}`, `--tag=${tag}`);
    await ay("todo", "block", "T1", "--who=me", `--question=${tag}`, "--options", tag);

    const page = await open(hub.link);
    const isText = async (place) => {
      await shows(place, tag);
      assert.equal(await page.locator("body script, img[src=x]").count(), 0);
    };
    await onScreen(tile(page, "a"), tag);
    await isText(page.locator('.ask[aria-label="b"]'));
    await isText(page.locator('.ask[aria-label="T1"]'));
    await press(page, "New agent");
    await page.getByRole("option", { name: tag }).waitFor({ state: "attached" });
    await press(page, "Cancel");
    await page.getByRole("link", { name: "Maximise a" }).click();
    await page.locator("#round-1 summary", { hasText: "done" }).click();
    for (const name of ["Rounds", "Changes", "Text"]) {
      await tab(page, name);
      await isText(page.getByRole("tabpanel", { name }));
    }
    await page.getByRole("link", { name: "Tasks" }).click();
    await isText(page.locator(".task"));
    assert.equal(await page.evaluate("window.ran"), undefined);
  },

  async views() {
    await ay("claude", "-d", "--name=a");
    await ay("todo", "new", "write it", "--kind=doc");
    await ay("todo", "transition", "T1", "review");
    const page = await open(hub.link, {
      permissions: ["notifications", "clipboard-read", "clipboard-write"],
    });
    await onScreen(tile(page, "a"), "for shortcuts");
    await page.evaluate(() => {
      window.Notification = class {
        static permission = "granted";
        constructor(title, { body }) {
          window.notice = `${title}: ${body}`;
        }
      };
    });
    await tile(page, "a").locator(".screen").click();
    await page.evaluate(() => navigator.clipboard.writeText("@menu{}"));
    await page.keyboard.press("Control+v");
    await page.keyboard.type(" @say{typed 検証}\n");
    await press(page.getByRole("region", { name: "Inbox" }), "Right");
    await onScreen(tile(page, "a"), "● typed");
    await page.waitForFunction(() => window.notice?.startsWith("a: "));

    await page.keyboard.press("r");
    await press(page, "Menu");
    await press(page, "Dark theme");
    await page.reload();
    await page.locator(".row").waitFor();
    assert.equal(await page.evaluate(() => document.documentElement.style.colorScheme), "dark");
    await page.keyboard.press("j");
    await ay("send", "a", "--wait", "@say{typed}");
    await page.locator('.row[data-state="idle"]').waitFor();
    await page.keyboard.press("Enter");
    await onScreen(page, "● typed");
    await page.goto(origin);
    await page.locator(".maximised").waitFor();
    await page.keyboard.press("b");
    await page.getByRole("region", { name: "To check" }).getByText("write it").click();
    await press(page, "Approve: done");
    await shows(page.getByRole("region", { name: "Closed" }), "write it");

    const phone = await open(hub.link, {
      viewport: { width: 360, height: 740 },
      isMobile: true,
      hasTouch: true,
    });
    const isNarrow = async () =>
      assert(
        await phone.evaluate(() =>
          [document.body, ...document.querySelectorAll(".bar, .content")].every(
            (it) => it.scrollWidth <= 360,
          ),
        ),
      );
    await phone.getByRole("link", { name: "a", exact: true }).waitFor();
    await isNarrow();
    await phone.getByRole("link", { name: "a", exact: true }).tap();
    await onScreen(phone, "● typed");
    await isNarrow();
    await press(phone, "Fit");
    let columns;
    do
      columns = Number(
        (
          await ay("send", "a", "--wait", "@run{stty size > size}").then(() => readFileSync("size", "utf8"))
        ).split(" ")[1],
      );
    while (columns > 60);

    const reader = await open(
      `${origin}/#token=${await ay("serve", "token", "new", "viewer", "--read-only")}`,
    );
    await onScreen(reader, "for shortcuts");
    assert.equal(await reader.getByRole("button", { name: /New agent|Stop/ }).count(), 0);
    await ay("serve", "token", "revoke", "viewer");
    await shows(reader, "Sign in to Aye");
  },
};

await play(stories);
