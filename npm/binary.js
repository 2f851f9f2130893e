import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";

/** @type {Record<string, string>} */
const FILES = {
  "linux x64": "linux-x64/ay",
  "linux arm64": "linux-arm64/ay",
  "darwin x64": "macos-x64/ay",
  "darwin arm64": "macos-arm64/ay",
  "win32 x64": "windows-x64/ay.exe",
  "win32 arm64": "windows-x64/ay.exe",
};

/** The path of the `ay` that this package carries for this machine. */
export function binaryPath() {
  const machine = `${process.platform} ${process.arch}`;
  const path = machine in FILES && fileURLToPath(new URL(`binaries/${FILES[machine]}`, import.meta.url));
  if (path && existsSync(path)) return path;
  throw new Error(`this aye-cli has no binary for ${machine}; build ay with cargo install`);
}
