// The sections on Sobol sensitivity indices, and on effects against a baseline.

import { PALETTE } from "./colors.js";
import { data, indices, pick } from "./data.js";
import { controls, gallery, legend, menu, note, panel, section } from "./dom.js";
import { brief, counted, exact, withInterval } from "./format.js";
import { rowChart } from "./plots.js";
import { shownOutputs } from "./slices.js";

const ORDERS = /** @type {const} */ ([
  { key: "first", name: "first order (s1)", color: PALETTE[0] },
  { key: "total", name: "total (st)", color: PALETTE[1] },
]);
const ROWS_PER_PAGE = 24;

export function sensitivitySection() {
  if (!data.sensitivity) return null;
  const { parameters, samples, count, combinations } = data.sensitivity;
  const labels = combinations.map(({ label }) => label);
  let chosen = 0;
  const indexChart = (/** @type {number} */ output) => {
    const all = ORDERS.map(({ key, name, color }) => {
      const estimates = combinations[chosen].outputs[output][key];
      const describe = (/** @type {number} */ row) => [`${name}: ${withInterval(estimates, row)}`, parameters[row]];
      return { estimates, color, describe };
    });
    const axes = { xLabel: "share of the variance", yLabel: "parameter", labels: parameters, mustInclude: [0, 1] };
    return rowChart(data.outputs[output], axes, all);
  };
  const charts = panel(() => [
    controls(menu("At", labels, chosen, (combination) => (chosen = combination))),
    legend("", [...ORDERS]),
    gallery(shownOutputs().map(indexChart)),
  ]);
  const method = note(
    "Sobol indices. The first order is the share of an output's variance that a parameter explains alone, and the total counts its interplay with the others too.",
    `Whiskers are 95 % intervals from a bootstrap over the ${counted(samples, "sample")}.`,
    combinations.length < count &&
      `Only the first ${combinations.length} of ${brief(count)} combinations are shown; \`sensitivity.parquet\` has all.`,
  );
  return section("sensitivity", "Sensitivity", method, charts);
}

export function effectsSection() {
  if (!data.effects) return null;
  const { baseline, count, numbers, keys, values, outputs } = data.effects;
  const measures = /** @type {const} */ (["difference", "relative"]);
  const labels = ["difference from the baseline", "difference / baseline"];
  const rowsFrom = (/** @type {number} */ start) => indices(numbers).slice(start, start + ROWS_PER_PAGE);
  const starts = indices(numbers).filter((row) => row % ROWS_PER_PAGE === 0);
  /** @type {[number, string][]} */
  const pages = starts.map((start) => [start, `${numbers[start]} to ${numbers[rowsFrom(start).at(-1) ?? 0]}`]);
  let [measure, first] = [0, 0];
  const effectChart = (/** @type {number} */ output) => {
    const rows = rowsFrom(first);
    const describe = (/** @type {number} */ index) => [
      ...measures.map((name) => `${name}: ${withInterval(outputs[output][name], rows[index])}`),
      ...keys.map((key, place) => `${key} = ${exact(values[rows[index]][place])}`),
      `point ${numbers[rows[index]]}`,
    ];
    const axes = {
      xLabel: labels[measure],
      yLabel: keys.length === 1 ? keys[0] : "point",
      labels: rows.map((row) => values[row].map(exact).join(" · ")),
      mustInclude: [0],
    };
    return rowChart(data.outputs[output], axes, [
      { estimates: pick(outputs[output][measures[measure]], rows), color: PALETTE[0], describe },
    ]);
  };
  const charts = panel(() => [
    controls(
      menu("Show", labels, measure, (chosen) => (measure = chosen)),
      menu("Points", pages, first, (start) => (first = start)),
    ),
    keys.length > 1 && note(`Rows are named by ${keys.map((key) => `\`${key}\``).join(" · ")}.`),
    gallery(shownOutputs().map(effectChart)),
  ]);
  const method = note(
    `Each point against the one that has \`${baseline}\` and is otherwise the same.`,
    `Whiskers are 95 % intervals, ${data.experiment.paired ? "from paired runs" : "by Welch's method"}.`,
    numbers.length < count &&
      `Only the first ${brief(numbers.length)} of ${brief(count)} points are shown; \`effects.parquet\` has all.`,
  );
  return section("effects", "Effects", method, charts);
}
