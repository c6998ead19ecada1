// Measures the viewer in headless Chromium, which shares the machine with the server: `npm run bench`.

import { LAPTOP, launch } from "./support.js";
import { serve } from "./viewer-support.js";

const SECONDS = 3;
const TRIES = 7;

/** Settings that keep each model busy all over a grid for as long as it is measured. */
const busy = (side) => ({
  sir: `p_infect=0.1 latent_steps=2 immune_steps=20 initial_infected=${Math.round(side ** 2 / 1000)}`,
  town: "p_r=0.002 p_d=0.001 p_i=0.01",
  walkers: `people=${Math.round(0.3 * side ** 2)} initial_infected=${Math.round(side ** 2 / 1000)}`,
  custom: "beta=0.05 sick_steps=50",
});

/** In the page: notes each frame when it is drawn, and the window that was last asked for. */
function watch() {
  const { send } = WebSocket.prototype;
  let received;
  window.drawn = [];
  window.WebSocket = class extends WebSocket {
    constructor(url) {
      super(url);
      import("/viewer/protocol.js").then(({ decode }) =>
        this.addEventListener("message", ({ data }) => (received = () => decode(data))),
      );
    }
    send(text) {
      const request = JSON.parse(text);
      if (request.kind === "look") window.asked = JSON.stringify(request.window);
      // The page draws right after it sends this.
      if (request.kind === "ready" && received) {
        const { step, phase, window: shown } = received();
        queueMicrotask(() => window.drawn.push({ time: performance.now(), step, phase, shown: JSON.stringify(shown) }));
      }
      send.call(this, text);
    }
  };
}

/** In the page: the milliseconds from pressing a button to the drawing of a frame that shows its effect. */
async function delayOf([id, phase]) {
  const [start, seen, asked] = [performance.now(), window.drawn.length, window.asked];
  document.getElementById(id).click();
  const shows = (frame) => (phase ? frame.phase === phase : window.asked !== asked && frame.shown === window.asked);
  while (!window.drawn.slice(seen).some(shows)) await new Promise((resume) => setTimeout(resume, 2));
  return window.drawn.slice(seen).find(shows).time - start;
}

async function playing(browser, model, side, measure) {
  const settings = `size=${side} max_steps=1e8 ${busy(side)[model]}`.split(" ");
  const viewer = await serve([model, ...settings.flatMap((setting) => ["--set", setting])]);
  const page = await browser.newPage({ viewport: LAPTOP });
  await page.addInitScript(watch);
  await page.goto(viewer.url);
  await page.waitForSelector("body[data-phase]", { timeout: 120_000 });
  await page.click("#play");
  await page.waitForTimeout(1000);
  const found = await measure(page);
  await page.close();
  await viewer.stop();
  return found;
}

async function rates(page) {
  const start = await page.evaluate(() => window.drawn.length);
  await page.waitForTimeout(1000 * SECONDS);
  const frames = await page.evaluate((start) => window.drawn.slice(start), start);
  const [first, last] = [frames[0], frames.at(-1)];
  const aSecond = (count) => Math.round((1000 * count) / (last.time - first.time));
  return { "1024² frames/s": aSecond(frames.length - 1), "1024² steps/s": aSecond(last.step - first.step) };
}

async function delays(page) {
  const [pauses, zooms] = [[], []];
  for (let tries = 0; tries < TRIES; tries++) {
    // Back out to the whole grid, which is the slower way.
    await page.evaluate(delayOf, ["zoom-in"]);
    zooms.push(await page.evaluate(delayOf, ["zoom-fit"]));
    pauses.push(await page.evaluate(delayOf, ["play", "paused"]));
    await page.evaluate(delayOf, ["play", "playing"]);
  }
  const median = (times) => Math.round(times.sort((a, b) => a - b)[(TRIES - 1) / 2]);
  return { "8192² pause ms": median(pauses), "8192² zoom ms": median(zooms) };
}

const [browser, table] = [await launch(), {}];
for (const model of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(busy(1))) {
  table[model] = { ...(await playing(browser, model, 1024, rates)), ...(await playing(browser, model, 8192, delays)) };
}
await browser.close();
console.table(table);
