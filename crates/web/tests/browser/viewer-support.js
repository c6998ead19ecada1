// Starts `epigrid view`, and has helpers that operate its page.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { EPIGRID, download, open } from "./support.js";

/** Starts a viewer on a free port. It ends with `stop`, or with this process. */
export async function serve(args = [], cwd = undefined) {
  const child = spawn(EPIGRID, ["view", "--port", "0", "--no-open", "--json", ...args], { cwd, stdio: "pipe" });
  const [ended, kill] = [once(child, "exit"), () => child.kill()];
  process.on("exit", kill);
  const [line] = await once(createInterface(child.stdout), "line");
  const { url, port, error } = JSON.parse(line);
  if (error) throw new Error(error);
  const stop = async (signal = "SIGINT") => {
    process.off("exit", kill);
    child.kill(signal);
    return (await ended)[0];
  };
  return { url, port, pid: child.pid, stop };
}

/** A page of a viewer, with its first frame drawn. */
export async function openTab(browser, url, viewport = undefined) {
  const { page, problems } = await open(browser, url, viewport);
  await page.waitForSelector("body[data-phase]");
  return { page, problems };
}

/** Waits until an element's text matches. */
export function shows(page, selector, text) {
  const hasText = text instanceof RegExp ? text : new RegExp(`^${text}$`);
  return page.locator(selector).filter({ hasText }).waitFor();
}

/** Replaces an input's text by key presses. Firefox does not count text that a script fills in as a change. */
export async function type(input, value) {
  await input.selectText();
  await input.press("Backspace");
  await input.pressSequentially(String(value));
}

export async function fill(page, name, value) {
  const input = page.locator(`[name="${name}"]`);
  if (await input.evaluate((element) => element.matches("select"))) await input.selectOption(value);
  else await type(input, value).then(() => input.press("Enter"));
  await input.blur();
}

export async function number(page, selector) {
  return Number((await page.textContent(selector)).replaceAll(",", ""));
}

/** The legend's counts, by state. */
export function counts(page) {
  return page.$$eval("#legend button", (buttons) =>
    Object.fromEntries(
      buttons.map((button) => [
        button.querySelector(".name").textContent,
        Number(button.querySelector(".count").textContent.replaceAll(",", "")),
      ]),
    ),
  );
}

export async function runToTheEnd(page) {
  await page.locator("#speed").press("End");
  await page.click("#play");
  await shows(page, "#status", /Died out|Stopped/);
}

/** Presses a button that saves a file, and returns its contents. */
export async function saved(page, selector) {
  return (await download(page, () => page.click(selector))).bytes;
}

/** Waits until the box around the canvas's pixels of a colour passes `test`, and returns it in the page's pixels. */
export async function boxOf(page, color, test = (box) => box.pixels > 0) {
  const find = (rgb) => {
    const canvas = document.getElementById("grid");
    const { data, width } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    let [left, top, right, bottom, pixels] = [Infinity, Infinity, -Infinity, -Infinity, 0];
    for (let at = 0; at < data.length; at += 4) {
      if (data[at] !== rgb[0] || data[at + 1] !== rgb[1] || data[at + 2] !== rgb[2] || data[at + 3] === 0) continue;
      const [x, y] = [(at / 4) % width, Math.floor(at / 4 / width)];
      [left, top, right, bottom] = [Math.min(left, x), Math.min(top, y), Math.max(right, x + 1), y + 1];
      pixels++;
    }
    const corner = canvas.getBoundingClientRect();
    return { x: corner.x + left, y: corner.y + top, width: right - left, height: bottom - top, pixels };
  };
  for (const deadline = Date.now() + 30_000; ; await page.waitForTimeout(20)) {
    const box = await page.evaluate(find, color);
    if (test(box)) return box;
    if (Date.now() > deadline) throw new Error(`${test} never held; last, for ${JSON.stringify(box)}`);
  }
}
