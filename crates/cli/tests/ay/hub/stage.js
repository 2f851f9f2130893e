// What the browser's stories share. browser.rs runs them inside a lab.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { chromium } from "playwright-core";

const [story, port, executablePath] = process.argv.slice(2);
export const origin = `http://aye.localhost:${port}`;
/** A page may load from these, and from nowhere else. */
export const origins = [origin];

export async function run([program, ...args], options) {
  const running = promisify(execFile)(program, args, options);
  running.child.stdin.end();
  return (await running).stdout.trim();
}

export const ay = (...args) => run(["ay", ...args]);

/** Returns once it has printed a link. */
export async function start([program, ...args]) {
  const hub = spawn(program, args, { stdio: ["ignore", "pipe", "ignore"] });
  const [link] = await once(createInterface(hub.stdout), "line");
  return {
    link: link.replace("127.0.0.1", "aye.localhost"),
    kill: () => hub.kill("SIGKILL") && once(hub, "exit"),
  };
}

export const serve = (...args) => start(["ay", "serve", `--port=${port}`, ...args]);

let browser;
const faults = [];
const failedRequests = [];

export async function open(url, options = {}) {
  // After the story has set its network up: Chromium drops its requests when an address changes.
  browser ??= chromium.launch({ executablePath });
  const page = await (
    await (await browser).newContext({ viewport: { width: 1280, height: 900 }, ...options })
  ).newPage();
  page.setDefaultTimeout(90000);
  page.on("requestfailed", (request) =>
    failedRequests.push(`${request.url()} ${request.failure().errorText}`),
  );
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("console", (line) => /Security Policy|Trusted/.test(line.text()) && faults.push(line.text()));
  page.on(
    "request",
    (request) => origins.some((it) => request.url().startsWith(it)) || faults.push(request.url()),
  );
  await page.goto(url);
  return page;
}

export const press = (place, name) => place.getByRole("button", { name, exact: true }).click();
export const shows = (place, text) => place.getByText(text).first().waitFor();
export const onScreen = (place, text) => shows(place.locator(".xterm-rows"), text);

export async function play(stories) {
  try {
    await stories[story]();
    assert.deepEqual(faults, []);
  } catch (error) {
    console.error(error, faults, failedRequests);
    for (const page of (await browser)?.contexts().flatMap((it) => it.pages()) ?? [])
      console.error(await page.innerText("body"));
    process.exitCode = 1;
  }
  await (await browser)?.close();
  process.exit();
}
