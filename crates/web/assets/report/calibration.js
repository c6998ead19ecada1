// A calibration's report, and its sections on the posterior and the search.

import { Chart } from "./chart.js";
import { PALETTE } from "./colors.js";
import { data, indices, withoutIntervals } from "./data.js";
import { controls, gallery, html, legend, menu, note, panel, section } from "./dom.js";
import { fitSection, statesSection } from "./fit.js";
import { brief, counted, exact } from "./format.js";
import { drawBars, drawDots, drawLine } from "./plots.js";
import { extent, numberAxis, parameterAxis, roundTicks } from "./scales.js";

/** @import { Calibration, Prior } from "./data.js" */

/** With more priors than this, a menu chooses the one to pair with the others. */
const MAX_PRIORS_WITHOUT_MENU = 4;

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
  return section("posterior", "Posterior", method, priors.length > 0 && marginals, priors.length > 2 && panel(scatter));
}

/** @param {Calibration} calibration */
function searchSection({ generations }) {
  const at = generations.generation;
  const levels = at.map((value) => ({ at: value, value }));
  const xAxis = parameterAxis({ name: "generation", scale: "linear", levels });
  const titles = [
    { name: "tolerance", meaning: "The largest distance of a particle from the data." },
    { name: "temperature", meaning: "From 0 at the prior to 1 at the posterior." },
    { name: "filter_particles", meaning: "The runs that one pass of the filter follows." },
    { name: "runs", meaning: "Those that the generation made." },
    { name: "effective_sample_size", meaning: "How many equal particles would be as precise." },
  ].filter(({ name }) => name in generations);
  const charts = titles.map((title) => {
    const values = generations[title.name];
    const describe = (/** @type {number} */ row) => [`${title.name}: ${brief(values[row])}`, `generation ${at[row]}`];
    const series = { at, estimates: withoutIntervals(values), color: PALETTE[0], describe };
    const chart = new Chart(title, xAxis, numberAxis(title.name, [0, ...values]));
    drawLine(chart, series);
    drawDots(chart, series, at.length > 50 ? 0 : 5);
    return chart.figure;
  });
  const method = note(
    "tolerance" in generations
      ? "Each generation keeps the runs nearest to the data. While the tolerance still falls, more runs would narrow the posterior."
      : "Markov chains move from the prior to the posterior, and then sample it until they agree. A run is a pass of the particle filter.",
  );
  return section("search", "The search", method, html("div", { class: "card" }, gallery(charts)));
}

/**
 * A calibration's parts of the page: the facts for the header, the sections, and the list of priors.
 * @param {Calibration} calibration
 */
export function calibrationParts(calibration) {
  const { priors, particles, effectiveSampleSize, logEvidence, states } = calibration;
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
      ...(logEvidence === null ? {} : { "Log evidence": logEvidence.toFixed(1) }),
    },
    sections: [
      fitSection,
      ...(states.length > 0 ? [statesSection] : []),
      ...(particles > 0 ? [posteriorSection, searchSection] : []),
    ].map((part) => part(calibration)),
    varied: priors.map(describePrior),
  };
}
