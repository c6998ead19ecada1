// The page shows the runs that `epigrid sim` makes, and its form and controls do what they say.

import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { epigrid, launch, scratch } from "./support.js";
import { counts, fill, number, openTab, runToTheEnd, saved, serve, shows } from "./viewer-support.js";

const [browser, viewer, folder] = [await launch(), await serve(), scratch()];
after(() => Promise.all([browser.close(), viewer.stop()]));

async function newTab(context, url = viewer.url) {
  const { page, problems } = await openTab(browser, url);
  context.after(() => page.close().then(() => assert.deepEqual(problems, [])));
  return page;
}

/** The rows of `epigrid sim`'s steps. */
function series(args) {
  epigrid(["sim", ...args, "--csv", "series.csv"], folder);
  const lines = readFileSync(join(folder, "series.csv"), "utf8").trim().split(/\r?\n/);
  const [names, ...rows] = lines.map((line) => line.split(","));
  return rows.map((row) => Object.fromEntries(names.map((name, column) => [name, row[column]])));
}

async function assertShows(page, row) {
  await shows(page, "#round", row.step);
  const found = await counts(page);
  assert.ok(Object.keys(found).length >= 4);
  for (const [state, count] of Object.entries(found)) assert.equal(count, Number(row[state]), state);
  assert.equal(await number(page, "#active"), Number(row.active));
  assert.equal(await page.textContent("#entropy"), `${Number(row.entropy).toFixed(2)} bits`);
  assert.equal(await page.textContent("#stability"), `${(100 * row.stability).toFixed(1)}%`);
  assert.equal(await page.textContent("#equilibrium"), row.equilibrium === "true" ? "yes" : "no");
  const growth = parseFloat((await page.textContent("#growth")).replace("−", "-"));
  assert.ok(Math.abs(growth - 100 * row.growth) <= 0.051, `${growth}% for ${row.growth}`);
  assert.equal(await page.textContent("#deaths"), row.dead ?? "–");
}

writeFileSync(join(folder, "custom.toml"), epigrid(["new", "custom"]));
for (const [model, source, values] of [
  ["sir", "sir", { p_infect: 0.2, latent_steps: 2, neighborhood: "von_neumann", initial_infected: 9 }],
  ["town", "town", { p_d: 0.05, p_i: 0.15 }],
  ["walkers", "walkers", { people: 700, movement: "avoid", pool: "false", damage: 0.2 }],
  ["custom", "custom.toml", { beta: 0.15, sick_steps: 4 }],
]) {
  test(`the numbers and the picture of ${model} are those of \`epigrid sim\``, async (context) => {
    const [page, settings] = [await newTab(context), Object.entries({ seed: 7, max_steps: 60, width: 40, ...values })];
    const args = [source, ...settings.flatMap(([name, value]) => ["--set", `${name}=${value}`])];
    const rows = series([...args, "--png", "last.png", "--style", "fancy"]);
    await page.selectOption("#model", model);
    await page.waitForFunction((model) => document.title.startsWith(model), model);
    for (const [name, value] of settings) await fill(page, name, value);

    for (let step = 0; step < 3; step++) await page.click("#step");
    await assertShows(page, rows[3]);
    await runToTheEnd(page);
    await assertShows(page, rows.at(-1));
    const why = rows.at(-1).active === "0" ? /^Died out at round \d+/ : /^Stopped at round 60, which is max_steps/;
    assert.match(await page.textContent("#status"), why);

    await page.click("#fancy");
    assert.ok((await saved(page, "#save-picture")).equals(readFileSync(join(folder, "last.png"))));
    writeFileSync(join(folder, `saved-${model}.toml`), await saved(page, "#save-experiment"));
    assert.deepEqual(series([`saved-${model}.toml`]), rows);
    epigrid(["run", `saved-${model}.toml`], folder);
  });
}

test("start, pause, step, cancel and speed have keys, which are off while the user types", async (context) => {
  const page = await newTab(context);
  await fill(page, "immune_steps", 0);
  await fill(page, "max_steps", "1e8");
  await page.keyboard.press("Space");
  await shows(page, "#round", /^[3-9]|\d\d/);
  await shows(page, "#frames-a-second", /[1-9]/);
  await shows(page, "#steps-a-second", /[1-9]/);
  await page.keyboard.press("Space");
  await shows(page, "#status", /^Paused at round/);
  const paused = await number(page, "#round");

  await page.locator('[name="seed"]').pressSequentially(" nc]");
  await page.fill('[name="seed"]', "0");
  await page.locator('[name="seed"]').blur();
  await page.keyboard.press("n");
  await shows(page, "#round", paused + 1);
  await page.keyboard.press("]");
  await shows(page, "#speed-text", "30/s");
  await page.keyboard.press("c");
  await shows(page, "#status", /^Ready/);
  assert.deepEqual([await number(page, "#round"), await number(page, "#active")], [0, 1]);
});

test("a probability takes effect in the next step, and any other value starts over", async (context) => {
  const page = await newTab(context);
  await fill(page, "start", "center");
  await page.click("#step");
  await shows(page, "#active", 9);
  await page.getByLabel("p_infect slider").press("Home");
  await page.click("#step");
  await shows(page, "#round", 2);
  assert.equal(await number(page, "#active"), 9);
  await page.getByLabel("Put p_infect back to its default").click();
  await page.click("#step");
  await shows(page, "#active", 25);
  assert.match(await page.textContent("#status"), /Changed by hand/);

  await fill(page, "preset", "covid-omicron");
  await shows(page, "#status", /^Ready/);
  assert.equal(await page.inputValue('[name="latent_steps"]'), "3");
  assert.equal(await page.inputValue('[name="p_infect"]'), "0.105396");
});

test("an error stands beside its field, and the run keeps its values", async (context) => {
  const page = await newTab(context);
  const errorOf = (name) => `.field:has([name="${name}"]) .error`;
  await page.click("#step");
  await fill(page, "p_infect", 1.5);
  await fill(page, "density", "<b>lots</b>");
  await shows(page, errorOf("density"), 'density must be a number from 0 to 1, not "<b>lots</b>"');
  await shows(page, errorOf("p_infect"), "p_infect must be a number from 0 to 1, not 1.5");
  assert.equal(await page.getAttribute('[name="p_infect"]', "aria-invalid"), "true");
  await page.click("#save-experiment");
  await shows(page, "#notice", /^Not saved/);

  await fill(page, "p_infect", "");
  await fill(page, "density", "");
  await fill(page, "width", "1e9");
  await shows(page, errorOf("width"), /over the limit of 2\^32 cells/);
  await fill(page, "width", "");
  await page.waitForSelector("#trouble", { state: "hidden" });
  assert.equal(await number(page, "#round"), 1);
});

test("a file's map, interventions and first point are shown, and saved to run from anywhere", async (context) => {
  mkdirSync(join(folder, "study"));
  writeFileSync(join(folder, "study/island.txt"), `${"s".repeat(30)}\n`.repeat(20) + `i${".".repeat(29)}\n`);
  const file = `model = "sir"
    [params]
    map = "island.txt"
    [sweep]
    p_infect = [0.3, 0.6]
    "<i>jab</i>.vaccinate" = [0.02, 0.5]
    [interventions."<i>jab</i>"]
    start_step = 3`;
  writeFileSync(join(folder, "study/e.toml"), file);
  const args = ["study/e.toml", "--set", "seed=3"];
  const own = await serve(args, folder);
  context.after(() => own.stop());
  const page = await newTab(context, own.url);
  await shows(page, "legend", "Intervention: <i>jab</i>");
  await runToTheEnd(page);
  await assertShows(page, series(args).at(-1));

  await fill(page, "<i>jab</i>.start_step", 9);
  await shows(page, "#round", 0);
  writeFileSync(join(folder, "saved-study.toml"), await saved(page, "#save-experiment"));
  assert.deepEqual(series(["saved-study.toml"]), series([...args, "--set", "<i>jab</i>.start_step=9"]));
  epigrid(["run", "saved-study.toml"], folder);
});
