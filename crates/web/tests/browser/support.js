// A headless browser, and the `epigrid` of this checkout.

import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { chromium, firefox } from "playwright-core";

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

/** Which browser the tests use. `npm test` runs them in each. */
export const BROWSER = process.env.EPIGRID_BROWSER ?? "chromium";

function findProgram(name, variable) {
  const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, name));
  const path = process.env[variable] ?? onPath.find(existsSync);
  if (!path) throw new Error(`there is no \`${name}\` on PATH; install it, or set ${variable}`);
  return path;
}

export function launch() {
  // This channel drives a stock Firefox through WebDriver BiDi.
  if (BROWSER === "firefox")
    return firefox.launch({ channel: "moz-firefox", executablePath: findProgram("firefox-esr", "FIREFOX") });
  const executablePath = findProgram("chromium", "CHROMIUM");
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

/** The name and the bytes of the file that `action` makes the page save. */
export async function download(page, action) {
  if (BROWSER === "chromium") {
    const [file] = await Promise.all([page.waitForEvent("download"), action()]);
    return { name: file.suggestedFilename(), bytes: readFileSync(await file.path()) };
  }
  // Firefox's driver does not report these downloads, so the link and its blob are caught in the page.
  await page.evaluate(() => {
    window.offered = {};
    URL.createObjectURL = (blob) => ((window.offered.blob = blob), "#");
    HTMLAnchorElement.prototype.click = function () {
      window.offered.name = this.download;
    };
    addEventListener("click", (event) => {
      if (!event.target.download) return;
      event.preventDefault();
      const text = decodeURIComponent(event.target.href.replace(/^data:[^,]*,/, ""));
      window.offered = { name: event.target.download, blob: new Blob([text]) };
    });
  });
  await action();
  await page.waitForFunction(() => window.offered.name);
  const [name, bytes] = await page.evaluate(async () => [
    window.offered.name,
    [...(await window.offered.blob.bytes())],
  ]);
  return { name, bytes: Buffer.from(bytes) };
}
