// The report in a real browser, for each kind of folder.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { EPIGRID, LAPTOP, PHONE, epigrid, launch, open, scratch, download } from "./support.js";

const browser = await launch();
after(() => browser.close());
const root = scratch();
const newFolder = () => mkdtempSync(join(root, "test-"));

const GRID = `model = "sir"
replicas = 8
max_steps = 60
params.size = 16
output.series = true
[sweep]
p_infect = { from = 0.01, to = 1, count = 5, scale = "log" }
immune_steps = [0, 10, inf]
boundary = ["closed", "torus"]`;

/** Runs an experiment, and opens its report. */
async function report(
  experiment,
  { name = "r", command = "run", files = {}, then = () => {}, viewport = LAPTOP } = {},
) {
  const desk = newFolder();
  for (const [file, text] of Object.entries({ ...files, "e.toml": experiment })) writeFileSync(join(desk, file), text);
  const folder = join(desk, name);
  epigrid([command, "e.toml", "--out", folder], desk);
  then(folder);
  epigrid(["report", folder]);
  return { folder, ...(await open(browser, pathToFileURL(join(folder, "report.html")).href, viewport)) };
}

function summaryOf(folder) {
  const out = newFolder();
  epigrid(["export", folder, "--out", out, "--csv"]);
  const [names, ...rows] = readFileSync(join(out, "summary.csv"), "utf8")
    .trim()
    .split("\n")
    .map((line) => line.split(","));
  return rows.map((row) => Object.fromEntries(names.map((name, place) => [name, row[place]])));
}

function assertShows(text, exact) {
  const shown = Number(text.match(/[\d.,]+/)[0].replaceAll(",", ""));
  assert.ok(Math.abs(shown - exact) <= 6e-4 * exact, `${text} is not ${exact}`);
}

/** Fails if anything on the page is broken, now or after the first and the last choice of any menu. */
async function assertSound({ page, problems }, sections) {
  assert.deepEqual(await page.$$eval("section", (all) => all.map(({ id }) => id)), [...sections, "method"]);
  const faults = await page.evaluate(() => {
    const found = new Set();
    const look = (within) => {
      for (const [broken] of within.innerHTML.matchAll(/.{0,40}(NaN|undefined|Infinity|\[object).{0,20}/g))
        found.add(broken);
      for (const chart of within.querySelectorAll("figure svg")) {
        if ([...chart.querySelectorAll(".label")].filter((label) => label.textContent).length !== 2)
          found.add("no label");
      }
      if (document.documentElement.scrollWidth > innerWidth) found.add("wider than the window");
    };
    look(document.querySelector("main"));
    for (const panel of document.querySelectorAll(".panel")) {
      for (let place = 0; place < panel.querySelectorAll("select").length; place++) {
        for (const end of [0, 1]) {
          const select = panel.querySelectorAll("select")[place];
          select.selectedIndex = end * (select.length - 1);
          select.dispatchEvent(new Event("change", { bubbles: true }));
          look(panel);
        }
      }
    }
    return [...found];
  });
  assert.deepEqual([...faults, ...problems], []);
  await page.close();
}

test("a grid's charts, tooltips and table show the summary's numbers", async () => {
  const opened = await report(GRID);
  const { page } = opened;
  const summary = summaryOf(opened.folder);
  assert.match(await page.innerText("#warnings"), /max_steps = 60 cut short \d+ of 240 runs/);
  const panel = page.locator("#outputs .panel", { hasText: "Against p_infect" });
  await panel.getByLabel("Colour by").selectOption("nothing");
  await panel.getByLabel("immune_steps =").selectOption("inf");
  await panel.getByLabel("boundary =").selectOption("closed");
  const chart = panel.getByRole("img", { name: "attack_rate: mean attack_rate against p_infect (log scale)" });
  const [x, y] = (await chart.locator(".dots").getAttribute("d")).split("M")[3].match(/[\d.]+/g);
  const zoom = (await chart.boundingBox()).width / 380;
  await chart.hover({ position: { x: x * zoom, y: y * zoom } });
  const [value, ...where] = (await page.innerText("#tooltip")).split("\n");
  assert.deepEqual(where, ["p_infect = 0.1", "immune_steps = inf", "boundary = closed", "point 16, 8 runs"]);
  assertShows(value, Number(summary[16].attack_rate_mean));

  await page.locator("#outputs").getByRole("button", { name: "final_recovered" }).click();
  assert.equal(await page.getByRole("img", { name: /^final_recovered/ }).count(), 4, "each parameter, and a heat map");

  const heading = page.locator("#table").getByRole("button", { name: "attack_rate" });
  await heading.click();
  await heading.click();
  const rows = await page.$$eval("tbody tr", (all) => all.map(({ cells }) => [cells[0].innerText, cells[5].innerText]));
  const descending = summary.map((row) => Number(row.attack_rate_mean)).sort((one, other) => other - one);
  assert.equal(rows.length, 30);
  rows.forEach(([point, text], place) => {
    assertShows(text, descending[place]);
    assertShows(text, Number(summary[point].attack_rate_mean));
  });
  await assertSound(opened, ["outputs", "heat", "sizes", "curves", "table"]);
});

test("names and comments stay text, nothing is fetched, and the commands repeat the runs", async () => {
  const markup = `</script><!--<script>document.title="x"</script><img src=x onerror='alert(1)'> &amp; <!-- gap -->`;
  const [name, intervention] = [`<b>it's $(touch x) "a" &amp;`, `</title><i>'$x`];
  const experiment = `# ${markup}
model = "sir"
replicas = 3
[interventions."${intervention}"]
start_step = 1  # beside a key
vaccinate = 0.5
[sweep]
map = ["<u>.txt", "b.txt"]
"${intervention}.enabled" = [false, true]`;
  const files = { "<u>.txt": "ssis\n", "b.txt": "isss\n" };
  const then = (folder) => epigrid(["compare", folder, "--baseline", `${intervention}.enabled=false`]);
  const opened = await report(experiment, { name, files, then });
  const { page, folder } = opened;
  const requests = [];
  page.on("request", (request) => requests.push(request.url()));
  await page.reload();
  assert.ok(
    requests.every((url) => url === page.url()),
    String(requests),
  );
  assert.deepEqual([await page.title(), await page.innerText("h1")], [`${name} · epigrid`, name]);
  assert.equal(await page.innerText(".question"), markup);
  assert.deepEqual([await page.locator("img, u").count(), await page.locator("script").count()], [0, 2]);
  assert.ok((await page.textContent("#table thead")).includes(`${intervention}.enabled`));

  const [again, text] = [newFolder(), await page.textContent("#file")];
  assert.ok(text.includes("start_step = 1  # beside a key"));
  const file = await download(page, () => page.getByText("Save it").click());
  writeFileSync(join(again, file.name), file.bytes);
  assert.equal(readFileSync(join(again, "experiment.toml"), "utf8"), text);
  for (const [file, map] of Object.entries(files)) writeFileSync(join(again, file), map);
  const env = { ...process.env, PATH: `${dirname(EPIGRID)}:${process.env.PATH}` };
  execFileSync("sh", ["-ec", await page.textContent("#commands")], { cwd: again, env, stdio: "pipe" });
  for (const file of ["runs.parquet", "effects.parquet", "report.html"]) {
    assert.ok(readFileSync(join(again, "results", name, file)).equals(readFileSync(join(folder, file))), file);
  }
  await assertSound(opened, ["outputs", "effects", "heat", "sizes", "table"]);
});

const SAMPLED = `[sweep]
p_infect = { from = 0.01, to = 0.5, scale = "log" }
infectious_steps = { from = 1, to = 4 }`;
const KINDS = {
  "one run": ["model = 'town'\nparams.size = 12\noutput.series = true", ["outputs", "curves"]],
  "no people": [
    "model = 'sir'\nreplicas = 2\nparams.density = 0\nsweep.p_infect = [0, 1]\noutput.series = true",
    ["outputs", "curves", "table"],
  ],
  "adaptive replicas": [
    "model = 'walkers'\nmax_steps = 30\nreplicas = { min = 4, max = 8, of = 'deaths', within = 0.01 }\nparams.size = 12\nsweep.people = [20, 40, 80]",
    ["outputs", "sizes", "table"],
    /3 of 3 points did not converge/,
  ],
  "a model without infection": [
    "model = 'custom'\nmax_steps = 9\nparams.size = 9\nstates = { off = {}, on = { initial_share = 0.3 } }\nrules = [{ from = 'on', to = 'off', p = 'fade' }]\nsweep.fade = [0, 0.001, 0.01, 1]\noutput.series = true",
    ["outputs", "curves", "table"],
    /fade \(not to scale\)/,
  ],
  "a Latin hypercube": [
    `model = 'sir'\nparams.size = 12\ndesign = { kind = 'lhs', samples = 200 }\noutput.series = true\n${SAMPLED}`,
    ["outputs", "heat", "sizes", "curves", "table"],
    /there are curves for \d+ of the 200 points/,
  ],
  "a Saltelli design": [
    `model = 'sir'\nparams.size = 12\ndesign = { kind = 'saltelli', samples = 8 }\n${SAMPLED}\nboundary = ['closed', 'torus']`,
    ["outputs", "sensitivity", "heat", "sizes", "table"],
    /share of the variance/,
  ],
  "a table of points": [
    "model = 'sir'\nreplicas = 3\nparams.size = 12\nmax_steps = 30\ndesign = { kind = 'table', file = 'points.csv' }",
    ["outputs", "heat", "sizes", "table"],
    /It reads points.csv/,
  ],
  "more points than fit": [
    "model = 'sir'\nparams.size = 4\nsweep.p_infect = { from = 0, to = 1, count = 3000 }\nsweep.start = ['corner', 'center']",
    ["outputs", "heat", "sizes", "table"],
    /there are dots for [\d,]+ of the 6,000 points/,
  ],
};

for (const [kind, [experiment, sections, expected = /./]] of Object.entries(KINDS)) {
  test(`the report of ${kind} is sound on a phone`, async () => {
    const files = { "points.csv": "p_infect,immune_steps,start\n0.1,inf,center\n0.2,5,corner\n0.2,0,center\n" };
    const opened = await report(experiment, { files, viewport: PHONE });
    assert.match(await opened.page.locator("body").innerText(), expected);
    await assertSound(opened, sections);
  });
}

test("a folder that has lost some or all of its runs shows the rest, and warns", async () => {
  const extend = (folder) =>
    epigrid(["run", join(folder, "../e.toml"), "--out", folder, "--set", "immune_steps=[0, 5, 10, inf]"]);
  for (const [kept, sections] of [
    [1, ["outputs", "heat", "sizes", "curves", "table"]],
    [0, ["outputs"]],
  ]) {
    const then = (folder) => {
      const parts = () => readdirSync(join(folder, ".epigrid")).filter((name) => name.endsWith(".part"));
      const spared = kept ? parts() : [];
      extend(folder);
      for (const part of parts()) if (!spared.includes(part)) writeFileSync(join(folder, ".epigrid", part), "lost");
    };
    const opened = await report(GRID, { then });
    assert.match(
      await opened.page.innerText("#warnings"),
      new RegExp(`unfinished: it has ${240 * kept} of 320 runs[^]*damaged`),
    );
    await assertSound(opened, sections);
  }
});

test("a calibration's report shows the counts, the fit and each prior", async () => {
  const counts = [2, 3, 5, 8, 11, 14, 15, 13].map((count, day) => `2024-03-0${day + 1},${count}\n`).toSpliced(3, 1);
  const experiment = `model = "sir"
params.size = 16
interventions.halt = { start_date = 2024-03-05, scale.p_infect = 0.5 }
[calibrate]
data = "cases.csv"
date = "date"
count = "<b>cases"
until = 2024-03-06
particles = 50
max_runs = 400
[calibrate.priors]
p_infect = { from = 0.01, to = 1, scale = "log" }
initial_infected = { from = 1, to = 4 }
infectious_steps = { from = 1, to = 100, scale = "log" }
scale = { from = 0.5, to = 2 }
offset = { from = 0, to = 2 }`;
  const files = { "cases.csv": `date,<b>cases\n${counts.join("")}` };
  const opened = await report(experiment, { command: "calibrate", files, viewport: PHONE });
  const { page } = opened;
  const dots = await page.$$eval("#fit .dots", (all) =>
    all.map((path) => path.getAttribute("d").split("M").length - 1),
  );
  assert.deepEqual(dots, [5, 2], "fitted, and held out; the missing day has none");
  assert.match(await page.innerText("#fit"), /<b>cases[^]*2024-03-01[^]*Held out: .* of 2 counts/);
  assert.match(await page.innerText(".verdict"), /^The model (fits|does not fit) the data/);
  assert.match(await page.innerText("#method"), /halt.start_date\s+2024-03-05/);
  assert.doesNotMatch(await page.innerText("#method"), /start_step/);
  assert.equal(await page.locator("#posterior .bars").count(), 5);
  assert.match(await page.innerText("#commands"), /^epigrid calibrate experiment.toml/);
  await assertSound(opened, ["fit", "posterior", "search"]);
});

test("a posterior's scenarios are pooled over its samples", async () => {
  // Nobody is infected, so each run keeps its first cases, and the measure, to its end and beyond.
  const experiment = `model = "sir"
replicas = 1
max_steps = 6
params = { size = 16, p_infect = 0 }
measures.first = "initial_infected + 0 * active"
design = { kind = "posterior", file = "posterior.csv", samples = 5 }
sweep.boundary = ["closed", "torus"]
output.series = true`;
  const rows = [1, 2, 3, 4, 5].map((cases) => `${10 * cases},${cases},1\n`);
  const files = { "posterior.csv": `initial_infected,infectious_steps,weight\n${rows.join("")}` };
  const opened = await report(experiment, { files, viewport: PHONE });
  const { counts, lines } = await opened.page.$eval("#data", (data) => JSON.parse(data.textContent).scenarios);
  assert.deepEqual(
    lines.map(({ name, runs }) => `${name}: ${runs}`),
    ["boundary = closed: 5", "boundary = torus: 5"],
  );
  const medians = (name) => lines[1].bands[counts.findIndex((count) => count.name === name)].mean;
  assert.deepEqual(medians("active"), [30, 30, 30, 0, 0, 0]);
  assert.deepEqual(medians("first"), [30, 30, 30, 30, 30, 30]);
  assert.match(await opened.page.innerText("#scenarios"), /boundary = closed[^]*boundary = torus/);
  await assertSound(opened, ["scenarios", "outputs", "heat", "sizes", "curves", "table"]);
});

const tableOf = (page, selector) =>
  page.$eval(selector, ({ rows }) => [...rows].map(({ cells }) => [...cells].map((cell) => cell.textContent)));

test("effects open with what was averted, sorted, and long labels stay apart", async () => {
  const names = ["a", "b", "c"].map((letter) => `a-rather-long-start-${letter}-and-a-rather-long-end.txt`);
  const files = Object.fromEntries(names.map((name, extra) => [name, `i${"s".repeat([4, 9, 1][extra])}\n`]));
  const experiment = `model = "sir"\nreplicas = 2\nsweep = { map = ${JSON.stringify(names)}, p_infect = [0, 1] }`;
  const then = (folder) => epigrid(["compare", folder, "--baseline", "p_infect=1"]);
  const opened = await report(experiment, { files, then, viewport: PHONE });
  const [headings, ...rows] = await tableOf(opened.page, "#effects table");
  assert.deepEqual(headings, ["point", "infections averted", "% of infections"]);
  assert.deepEqual(
    rows.map(([name, ...numbers]) => [name[0], ...numbers]),
    [
      ["2", "9", "90"],
      ["0", "4", "80"],
      ["4", "1", "50"],
    ],
  );
  const chart = opened.page.getByRole("img", { name: /against map/ }).first();
  const labels = (await chart.locator(".tick").allTextContents()).filter((text) => text.includes("…"));
  assert.equal(new Set(labels).size, 3, String(labels));

  const [settings, result] = await opened.page.$eval("#table tbody tr", ({ cells }) =>
    [...cells].map((cell) => [cell.textContent, cell.getBoundingClientRect().right]),
  );
  assert.ok(settings[0].includes("p_infect = 0") && result[1] <= PHONE.width, "a phone shows a setting by its result");
  await assertSound(opened, ["outputs", "effects", "heat", "sizes", "table"]);
});

test("the maps that a folder has are drawn", async () => {
  const shown = await report(GRID, { then: (folder) => epigrid(["maps", folder, "--point", "20", "--point", "29"]) });
  const maps = () => shown.page.$$eval("#maps img", (all) => all.map(({ alt, naturalWidth }) => [alt, naturalWidth]));
  assert.deepEqual(
    (await maps()).map(([alt, width]) => [alt.split(":")[0], width]),
    [
      ["risk, Point 20", 16],
      ["risk, Point 29", 16],
    ],
  );
  await shown.page.selectOption("#maps select", { label: "arrival_mean" });
  assert.match((await maps())[0][0], /^arrival_mean/);
  assert.deepEqual(shown.problems, []);
  await shown.page.close();
});

test("a shard says that it is one, and its Sobol indices say how many samples they have", async () => {
  const folder = newFolder();
  writeFileSync(
    join(folder, "e.toml"),
    `model = 'sir'\nparams.size = 12\ndesign = { kind = 'saltelli', samples = 8 }\n${SAMPLED}`,
  );
  epigrid(["run", "e.toml", "--out", "r", "--shard", "0/3"], folder);
  epigrid(["report", "r/shard-0-of-3", "--out", "shard.html"], folder);
  const opened = await open(browser, pathToFileURL(join(folder, "shard.html")).href);
  assert.match(await opened.page.innerText(".facts"), /only shard 0\/3/);
  assert.match(await opened.page.innerText("#sensitivity"), /From 0 of 8 samples[^]*Nothing to draw. No sample/);
  assert.match(await opened.page.innerText("#table"), /no runs yet/);
  assert.deepEqual(
    (await tableOf(opened.page, "#sensitivity table")).map(([name]) => name),
    ["parameter", "p_infect", "infectious_steps"],
  );
  await assertSound(opened, ["outputs", "sensitivity", "heat", "sizes", "table"]);
});

test("the curves include the chosen point, intervals stay within limits, and a printed page is legible", async () => {
  const opened = await report(`model = "sir"
replicas = 3
params.size = 12
output.series = true
sweep.p_infect = { from = 0.02, to = 0.4, step = 0.02 }`);
  const { page } = opened;
  for (const point of [1, 9, 18]) {
    await page.locator("#curves").getByLabel("Point").selectOption(String(point));
    const shown = await page.locator("#curves .legend").first().locator("span").allTextContents();
    assert.ok(shown.includes(String((point + 1) / 50)), `${point}: ${shown}`);
  }
  await page.locator("#curves .line").first().scrollIntoViewIfNeeded();
  const firstTooltip = await page.$eval("#curves svg", (chart) => {
    const { x, y } = chart.querySelector(".line").getPointAtLength(0).matrixTransform(chart.getScreenCTM());
    chart.dispatchEvent(new PointerEvent("pointermove", { clientX: x, clientY: y }));
    return document.getElementById("tooltip").firstChild.textContent;
  });
  assert.match(firstTooltip, /^active: /);
  const { points, outputs } = JSON.parse(await page.textContent("#data"));
  const rates = points.outputs[outputs.findIndex(({ name }) => name === "attack_rate")];
  assert.deepEqual([Math.min(...rates.low), Math.max(...rates.high)], [0, 1]);

  // A4 less the margins, with the rules for print applied.
  await page.getByRole("button", { name: "Show all" }).first().click();
  await page.setViewportSize({ width: 688, height: 1000 });
  const [smallestPoints, overhang, widestTable] = await page.evaluate(() => {
    for (const rule of document.styleSheets[0].cssRules) {
      if (rule.media) rule.media.mediaText = rule.media.mediaText === "print" ? "all" : "not all";
    }
    dispatchEvent(new Event("beforeprint"));
    const zoom = ({ a, b } = { a: 1, b: 0 }) => Math.hypot(a, b);
    const points = (text) => 0.75 * parseFloat(getComputedStyle(text).fontSize) * zoom(text.getScreenCTM?.());
    const all = (selector) => [...document.querySelectorAll(selector)];
    return [
      Math.min(...all("main text, main td, main small, main p").map(points)),
      Math.max(...all("table").map((table) => table.getBoundingClientRect().right - innerWidth)),
      Math.max(...all("#table table").map(({ rows }) => rows[0].cells.length)),
    ];
  });
  assert.ok(smallestPoints >= 7 && overhang <= 0 && widestTable === 5, String([smallestPoints, overhang, widestTable]));
  await page.close();
});
