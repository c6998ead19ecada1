// The sections of a calibration's report: the fit against the data, the posterior, and the search's generations.

import { Chart, wide } from "./chart.js";
import { INK, PALETTE } from "./colors.js";
import { data, indices, withoutIntervals } from "./data.js";
import { controls, gallery, html, legend, menu, note, panel, section } from "./dom.js";
import { brief, counted, exact, withInterval } from "./format.js";
import { drawBars, drawDots, drawLine, estimateAxis } from "./plots.js";
import { extent, numberAxis, parameterAxis, roundTicks } from "./scales.js";

/** @import { Calibration, Fit, Prior, Score } from "./data.js" */

const FIT_COLORS = { runs: PALETTE[0], fitted: INK, heldOut: PALETTE[1] };
/** With more priors than this, a menu chooses the one to pair with the others. */
const MAX_PRIORS_WITHOUT_MENU = 4;

/** @param {Fit} fit */
function timeAxis({ steps, dates }) {
  const [from, to] = [steps[0], Math.max(steps[steps.length - 1], steps[0] + 1)];
  if (!dates) return { label: "step", from, to, ticks: roundTicks(from, to, true) };
  // A step is a day. Ticks mark months, weeks or days, depending on the span.
  const dateAt = (/** @type {number} */ day) =>
    new Date(Date.parse(dates[0]) + day * 86_400_000).toISOString().slice(0, 10);
  const days = indices({ length: to - from + 1 });
  const marked = days.filter((day) =>
    days.length > 120 ? dateAt(day).endsWith("-01") : days.length < 15 || day % 7 === 0,
  );
  return { label: "date", from, to, ticks: marked.map((day) => ({ at: from + day, text: dateAt(day) })) };
}

/**
 * @param {string} name
 * @param {Score | null} score
 */
function describeScore(name, score) {
  if (!score) return null;
  const { miss, inside, observations } = score;
  const coverage = `the band holds ${inside} of ${counted(observations, "count")}`;
  return html("p", {}, html("b", {}, name), `: the median misses by ${Math.round(100 * miss)} %, and ${coverage}.`);
}

/** @param {Calibration} calibration */
function fitSection({ fit, counted: name, matched }) {
  const { steps, dates, observed, isHeldOut, band } = fit;
  const title = { name, meaning: `Beside the model's \`${matched}\`, times \`scale\`.` };
  const chart = new Chart(title, timeAxis(fit), estimateAxis(name, [band, withoutIntervals(observed)]), wide());
  const describe = (/** @type {number} */ day) => [
    `${dates ? `${dates[day]}, ` : ""}step ${steps[day]}`,
    observed[day] === null
      ? "no count"
      : `${isHeldOut[day] ? "held-out" : "observed"} ${name}: ${brief(observed[day])}`,
    `model's ${matched}: ${withInterval(band, day)}`,
  ];
  const runs = { at: steps, estimates: band, color: FIT_COLORS.runs, describe };
  drawLine(chart, runs);
  drawDots(chart, runs, 0);
  for (const [held, color] of [FIT_COLORS.fitted, FIT_COLORS.heldOut].entries()) {
    const estimates = withoutIntervals(observed.map((count, day) => (Number(isHeldOut[day]) === held ? count : null)));
    drawDots(chart, { at: steps, estimates, color, describe }, steps.length > 200 ? 3 : 5);
  }
  const entries = [
    { name: "model", color: FIT_COLORS.runs },
    { name: "fitted counts", color: FIT_COLORS.fitted },
    ...(isHeldOut.includes(true) ? [{ name: "held-out counts", color: FIT_COLORS.heldOut }] : []),
  ];
  const scores = [describeScore("Fitted", fit.fitted), describeScore("Held out", fit.heldOut)];
  const aside = html("aside", {}, html("p", { class: "verdict" }, fit.verdict), legend("", entries), ...scores);
  const method = note(
    "The line is the median of the posterior's runs, and the band holds the middle 90 % of them.",
    steps.length < fit.days &&
      `Only ${brief(steps.length)} of the ${brief(fit.days)} steps are drawn; \`fit.parquet\` has all.`,
  );
  return section("fit", "Fit to the data", method, html("div", { class: "card beside" }, chart.figure, aside));
}

/**
 * @param {Prior} prior
 * @param {number[]} ends
 */
function priorAxis({ name, isLog, isWhole }, ends) {
  // With five levels or fewer, `parameterAxis` would put a tick on each. Six make it choose round ticks.
  const levels = indices({ length: 6 })
    .map((level) => ends[level % 2])
    .map((at) => ({ at, value: at }));
  const axis = parameterAxis({ name, scale: isLog && ends[1] > 4 * ends[0] ? "log" : "linear", levels });
  return axis.isLog ? axis : { ...axis, ticks: roundTicks(axis.from, axis.to, isWhole) };
}

/**
 * @param {Prior} prior
 * @param {number} view
 */
function marginalChart(prior, view) {
  const { edges, posterior, prior: priorShares } = prior.histograms[view];
  // Centre each bar on its whole number.
  const at = edges.map((edge) => edge - (prior.isWhole ? 0.5 : 0));
  const [low, median, high] = prior.quantiles.map((quantile) => brief(quantile, 3));
  const title = { name: prior.name, meaning: `Median ${median}; 90 % from ${low} to ${high}.` };
  const yAxis = numberAxis("share of the weight", [0, ...posterior, ...priorShares]);
  const chart = new Chart(title, priorAxis(prior, extent(at)), yAxis);
  const describe = (/** @type {number} */ bin) => [
    `${brief(100 * posterior[bin], 3)} % of the posterior`,
    `${brief(100 * priorShares[bin], 3)} % of the prior`,
    [...new Set([edges[bin], edges[bin + 1] - Number(prior.isWhole)])].map((end) => brief(end)).join(" to "),
  ];
  drawBars(chart, { edges: at, heights: posterior, color: PALETTE[0], describe });
  const steps = priorShares.map((share, bin) => `${chart.x(at[bin])} ${chart.y(share)}H${chart.x(at[bin + 1])}`);
  chart.add("path", { class: "line", d: `M${steps.join("L")}`, stroke: PALETTE[3] });
  return chart.figure;
}

/**
 * @param {Prior[]} pair
 * @param {number[]} weights
 */
function pairChart(pair, weights) {
  const [xAxis, yAxis] = pair.map((prior) => priorAxis(prior, extent(prior.values)));
  const name = `${pair[1].name} and ${pair[0].name}`;
  const chart = new Chart({ name, meaning: "A dot is a particle, and its area its weight." }, xAxis, yAxis);
  const [, heaviest] = extent(weights);
  weights.forEach((weight, particle) => {
    const [x, y] = [chart.x(pair[0].values[particle]), chart.y(pair[1].values[particle])];
    const radius = Math.max(0.6, 4 * Math.sqrt(weight / heaviest));
    chart.add("circle", { cx: x, cy: y, r: radius, fill: PALETTE[0], "fill-opacity": 0.45 });
    const lines = () => [
      `weight ${brief(weight, 3)}`,
      ...pair.map(({ name, values }) => `${name} = ${brief(values[particle])}`),
    ];
    chart.targets.push({ x, y, lines });
  });
  return chart.figure;
}

/** @param {Calibration} calibration */
function posteriorSection({ priors, weights, particles }) {
  let [view, paired] = [0, 0];
  const marginals = panel(() => [
    controls(menu("Show", ["all of each prior", "where the posterior lies"], view, (chosen) => (view = chosen))),
    legend("", [
      { name: "posterior", color: PALETTE[0] },
      { name: "prior", color: PALETTE[3] },
    ]),
    gallery([...priors.map((prior) => marginalChart(prior, view)), priors.length === 2 && pairChart(priors, weights)]),
  ]);
  const names = priors.map(({ name }) => name);
  const hasMenu = priors.length > MAX_PRIORS_WITHOUT_MENU;
  const pairs = () =>
    hasMenu
      ? priors.toSpliced(paired, 1).map((other) => [other, priors[paired]])
      : priors.flatMap((one, place) => priors.slice(place + 1).map((other) => [one, other]));
  const scatter = () => [
    html("h3", {}, "In pairs"),
    note("Along a narrow ridge, the data cannot tell the two apart."),
    hasMenu && controls(menu("Up", names, paired, (chosen) => (paired = chosen))),
    gallery(pairs().map((pair) => pairChart(pair, weights))),
  ];
  const method = note(
    "What the data say of each parameter. One that still looks like its prior was not pinned down.",
    weights.length < particles && `There are dots for ${brief(weights.length)} of the ${brief(particles)} particles.`,
  );
  return section("posterior", "Posterior", method, marginals, priors.length > 2 && panel(scatter));
}

/** @param {Calibration} calibration */
function searchSection({ generations }) {
  const at = generations.generation;
  const levels = at.map((value) => ({ at: value, value }));
  const xAxis = parameterAxis({ name: "generation", scale: "linear", levels });
  const charts = [
    { name: "tolerance", meaning: "The largest distance of a particle from the data." },
    { name: "runs", meaning: "Those that the generation made." },
    { name: "effective_sample_size", meaning: "How many equal particles would be as precise." },
  ].map((title) => {
    const values = generations[title.name];
    const describe = (/** @type {number} */ row) => [`${title.name}: ${brief(values[row])}`, `generation ${at[row]}`];
    const series = { at, estimates: withoutIntervals(values), color: PALETTE[0], describe };
    const chart = new Chart(title, xAxis, numberAxis(title.name, [0, ...values]));
    drawLine(chart, series);
    drawDots(chart, series, at.length > 50 ? 0 : 5);
    return chart.figure;
  });
  const method = note(
    "Each generation keeps the runs nearest to the data. While the tolerance still falls, more runs would narrow the posterior.",
  );
  return section("search", "The search", method, html("div", { class: "card" }, gallery(charts)));
}

/**
 * A calibration's parts of the page: the facts for the header, the sections, and the list of priors.
 * @param {Calibration} calibration
 */
export function calibrationParts(calibration) {
  const { priors, particles, effectiveSampleSize } = calibration;
  const describePrior = (/** @type {Prior} */ { name, from, to, isLog }) => ({
    name,
    value: `${exact(from)} to ${exact(to)}${isLog ? ", log scale" : ""}`,
  });
  return {
    facts: {
      Model: data.experiment.model,
      Fitted: counted(priors.length, "parameter"),
      Particles: brief(particles),
      "Effective size": brief(effectiveSampleSize),
    },
    sections: [fitSection, ...(particles > 0 ? [posteriorSection, searchSection] : [])].map((part) =>
      part(calibration),
    ),
    varied: priors.map(describePrior),
  };
}
