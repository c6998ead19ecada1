// A headless Chromium, and the `epigrid` of this checkout.

import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

export const EPIGRID = fileURLToPath(new URL("../../../../target/release/epigrid", import.meta.url));
export const LAPTOP = { width: 1366, height: 800 };
export const PHONE = { width: 390, height: 844 };

export function epigrid(args, cwd) {
  return execFileSync(EPIGRID, args, { cwd, encoding: "utf8", stdio: "pipe", maxBuffer: 1 << 28 });
}

/** A folder that is deleted when the process ends. */
export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "epigrid-"));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function launch() {
  const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
  if (!executablePath) throw new Error("there is no `chromium` on PATH; install it, or set CHROMIUM");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** Opens a page, and collects its errors. */
export async function open(browser, url, viewport = LAPTOP) {
  const page = await browser.newPage({ viewport });
  const problems = [];
  page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
  page.on("pageerror", (error) => problems.push(error.message));
  await page.goto(url);
  return { page, problems };
}
