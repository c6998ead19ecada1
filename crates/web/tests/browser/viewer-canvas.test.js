// The picture, what pointers do to it, and the layout around it.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { BROWSER, LAPTOP, PHONE, launch } from "./support.js";
import { boxOf, fill, number, openTab, serve, shows } from "./viewer-support.js";

const [RED, WHITE] = [
  [255, 0, 0],
  [255, 255, 255],
];
const browser = await launch();
after(() => browser.close());

async function view(context, settings, viewport = LAPTOP) {
  const viewer = await serve(settings.split(" ").flatMap((word) => (word.includes("=") ? ["--set", word] : word)));
  context.after(() => viewer.stop());
  const { page, problems } = await openTab(browser, viewer.url, viewport);
  context.after(() => page.close().then(() => assert.deepEqual(problems, [])));
  return page;
}

const middleOf = (box) => [box.x + box.width / 2, box.y + box.height / 2];

async function drag(page, [x, y], [right, down]) {
  await page.mouse.move(x, y);
  await page.mouse.down();
  await page.mouse.move(x + right, y + down, { steps: 2 });
  await page.mouse.up();
}

test("a click infects the cell under it at once and revives the run, and a drag leaves no gaps", async (context) => {
  const page = await view(context, "sir width=30 height=20 initial_infected=0");
  await shows(page, "#status", /^Died out at round 0/);
  const grid = await boxOf(page, WHITE);
  const side = grid.width / 30;
  assert.equal(grid.height, 20 * side);
  const cell = (row, column) => [grid.x + (column + 0.5) * side, grid.y + (row + 0.5) * side];

  await page.mouse.click(...cell(4, 25));
  const [x, y] = middleOf(await boxOf(page, RED));
  assert.ok(Math.hypot(x - cell(4, 25)[0], y - cell(4, 25)[1]) < 2);
  assert.deepEqual([await number(page, "#active"), await number(page, "#round")], [1, 0]);
  await page.mouse.click(...cell(4, 25));
  await shows(page, "#notice", "No one there can catch it.");
  await page.click("#step");
  await shows(page, "#active", 9);
  await drag(page, cell(15, 2), [19 * side, 0]);
  await shows(page, "#active", 29);
});

test("the grid zooms about the pointer and moves with it, in either style", async (context) => {
  const page = await view(context, "sir size=61 start=center");
  const first = await boxOf(page, RED);
  await page.mouse.move(...middleOf(first));
  await page.mouse.wheel(0, -600);
  const zoomed = await boxOf(page, RED, (box) => box.width > 3 * first.width);
  assert.equal(zoomed.width, zoomed.height);
  assert.equal(zoomed.pixels, zoomed.width ** 2);
  assert.ok(Math.abs(middleOf(zoomed)[0] - middleOf(first)[0]) < 4);

  await page.keyboard.press("m");
  await drag(page, [zoomed.x - 100, zoomed.y], [120, -80]);
  await boxOf(page, RED, (box) => Math.abs(box.x - zoomed.x - 120) <= 1 && Math.abs(box.y - zoomed.y + 80) <= 1);
  assert.equal(await number(page, "#active"), 1);
  await page.keyboard.press("f");
  await boxOf(page, RED, (box) => Math.abs(box.pixels / box.width ** 2 - Math.PI / 4) < 0.08);
  await page.keyboard.press("f");
  await page.keyboard.press("0");
  await boxOf(page, RED, (box) => box.x === first.x && box.pixels === first.pixels);
});

const NEEDS_TOUCH = { skip: BROWSER === "firefox" && "only the Chromium driver can send two touches" };

test("two fingers zoom and infect no one, and a tap infects", NEEDS_TOUCH, async (context) => {
  const page = await view(context, "sir size=61 start=center", PHONE);
  const [first, session] = [await boxOf(page, RED), await page.context().newCDPSession(page)];
  const [x, y] = middleOf(first);
  const touch = (type, ...offsets) =>
    session.send("Input.dispatchTouchEvent", { type, touchPoints: offsets.map((by, id) => ({ x: x + by, y, id })) });
  await touch("touchStart", -20);
  await touch("touchStart", -20, 20);
  for (const apart of [50, 80, 120]) await touch("touchMove", -apart, apart);
  await touch("touchEnd");
  await boxOf(page, RED, (box) => box.width >= 5 * first.width);
  await touch("touchStart", 100);
  await touch("touchEnd");
  await shows(page, "#active", 2);
});

test("of a huge grid only what fits is sent, and its one case shows", async (context) => {
  const page = await view(context, "sir size=64");
  await page.addInitScript(() => {
    window.sizes = [];
    window.WebSocket = class extends WebSocket {
      constructor(url) {
        super(url);
        this.addEventListener("message", ({ data }) => window.sizes.push(data.byteLength));
      }
    };
  });
  await page.reload();
  for (const name of ["width", "height"]) await fill(page, name, 8192);
  await shows(page, "#scale", /^8,192 × 8,192/);
  await boxOf(page, RED, (box) => box.pixels > 0 && box.pixels <= 4);
  const [canvas, sizes] = [await page.locator("#grid").boundingBox(), await page.evaluate(() => window.sizes)];
  assert.ok(Math.max(...sizes) > 100_000 && Math.max(...sizes) < canvas.width * canvas.height, String(sizes));
});

test("the numbers, the curves and the controls are in sight on any screen, settings open or not", async (context) => {
  const page = await view(context, "town size=3000");
  await page.click("#step");
  await shows(page, "#round", 1);
  const ids = "round active deaths frames-a-second steps-a-second growth stability entropy equilibrium chart play step";
  const hidden = (ids) =>
    ids.filter((id) => {
      const element = document.getElementById(id);
      const { left, top, right, bottom, height } = element.getBoundingClientRect();
      const isOnTop = element.contains(document.elementFromPoint((left + right) / 2, (top + bottom) / 2));
      return !isOnTop || height < 10 || Math.min(left, top) < 0 || right > innerWidth || bottom > innerHeight;
    });
  const others = [
    { width: 320, height: 568 },
    { width: 844, height: 390 },
    { width: 667, height: 375 },
  ];
  for (const viewport of [LAPTOP, { width: 820, height: 1180 }, PHONE, ...others]) {
    await page.setViewportSize(viewport);
    for (let presses = 0; presses < 2; presses++) {
      assert.deepEqual(await page.evaluate(hidden, ids.split(" ")), [], JSON.stringify(viewport));
      if (viewport !== LAPTOP) await page.click("#show-settings");
    }
    assert.ok((await page.locator("#grid").boundingBox()).height > 120, JSON.stringify(viewport));
  }
});
