// The section on effects against a baseline: what was averted, and then the effect on each output.

import { PALETTE } from "./colors.js";
import { data, indices, pick } from "./data.js";
import { button, controls, html, menu, note, numberTable, panel, section } from "./dom.js";
import { brief, counted, exact, withInterval } from "./format.js";
import { rowChart } from "./plots.js";
import { outputGallery } from "./slices.js";

/** @import { EffectRows, Effects, Estimates } from "./data.js" */

const ROWS_PER_PAGE = 24;
const AVERTED_NOUNS = { Infections: "infections", Deaths: "deaths" };

/**
 * An amount averted is the negated effect, so the interval's ends swap.
 * @param {Estimates} effect
 * @param {number} scale
 * @returns {Estimates}
 */
function averted({ mean, low, high }, scale) {
  const negated = (/** @type {number | null} */ number) => number && -scale * number;
  return { mean: mean.map(negated), low: high.map(negated), high: low.map(negated) };
}

/**
 * The table that `epigrid compare` prints, with the most infections averted first.
 * @param {EffectRows} effects
 * @param {number[] | null} numbers The rows' points, unless they are pooled.
 */
function avertedTable({ keys, values, outputs }, numbers) {
  const columns = Object.entries(AVERTED_NOUNS).flatMap(([role, noun]) => {
    const effect = outputs[data.outputs.findIndex((output) => output.role === role)];
    if (!effect) return [];
    const [amount, share] = [averted(effect.difference, 1), averted(effect.relative, 100)];
    return [
      { heading: `${noun} averted`, estimates: amount },
      { heading: `% of ${noun}`, estimates: share },
    ];
  });
  const first = (/** @type {number} */ row) => columns[0].estimates.mean[row] ?? -Number.MAX_VALUE;
  const rows = indices(values).sort((one, other) => first(other) - first(one));
  const cellsOf = (/** @type {number} */ row) => {
    const settings = keys.map((key, place) => `${key} = ${exact(values[row][place])}`).join(", ");
    const name = numbers ? `${numbers[row]}: ${settings}` : settings || "all samples";
    return [name, ...columns.map(({ estimates }) => withInterval(estimates, row))];
  };
  const headings = [numbers ? "point" : "scenario", ...columns.map(({ heading }) => heading)];
  let hasAll = rows.length <= ROWS_PER_PAGE;
  return panel(() => [
    numberTable(headings, rows.slice(0, hasAll ? rows.length : ROWS_PER_PAGE).map(cellsOf)),
    !hasAll &&
      html(
        "p",
        { class: "note" },
        `The first ${ROWS_PER_PAGE} of ${brief(rows.length)} rows. `,
        button("Show all", { class: "link" }, () => (hasAll = true)),
      ),
  ]);
}

/** @param {Effects} effects */
function effectCharts({ numbers, keys, values, outputs }) {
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
      ...measures.map(
        (name) => `${data.outputs[output].name}, ${name}: ${withInterval(outputs[output][name], rows[index])}`,
      ),
      ...keys.map((key, place) => `${key} = ${exact(values[rows[index]][place])}`),
      `point ${numbers[rows[index]]}`,
    ];
    const names = rows.map((row) => `${numbers[row]}: ${values[row].map(exact).join(" · ")}`);
    const axes = { xLabel: labels[measure], yLabel: "point", labels: names, mustInclude: [0] };
    const estimates = pick(outputs[output][measures[measure]], rows);
    const whyEmpty = measure ? "The baseline's mean is 0, or one side has no value." : "One side has no value.";
    const chart = rowChart(data.outputs[output], axes, [{ estimates, color: PALETTE[0], describe }], whyEmpty);
    const cells = names.map((name, index) => [name, withInterval(estimates, index)]);
    return html("div", { class: "with-numbers" }, chart, numberTable(["point", labels[measure]], cells));
  };
  return panel(() => [
    controls(
      menu("Show", labels, measure, (chosen) => (measure = chosen)),
      menu("Points", pages, first, (start) => (first = start)),
    ),
    keys.length > 0 && note(`Rows are named by the point and its ${keys.map((key) => `\`${key}\``).join(" · ")}.`),
    outputGallery(effectChart),
  ]);
}

export function effectsSection() {
  if (!data.effects) return null;
  const { baseline, count, unmatched, numbers, outputs, pooled } = data.effects;
  const hasIntervals = outputs.some(({ difference }) => difference.low.some((end) => end !== null));
  const method = note(
    baseline[0].startsWith("point=")
      ? `Each point against \`${baseline[0]}\`.`
      : `Each point against the one that has \`${baseline.join("` and `")}\` and is otherwise the same.`,
    pooled && "The first table pools the design's samples: their mean, and the 5 % and 95 % quantiles across them.",
    pooled &&
      pooled.values.length < pooled.count &&
      `It has the first ${pooled.values.length} of ${counted(pooled.count, "scenario")}.`,
    hasIntervals
      ? `A point's intervals are 95 % intervals, ${data.experiment.paired ? "from paired runs" : "by Welch's method"}.`
      : "A point has no interval without at least two runs on both sides.",
    numbers.length < count &&
      `Only the first ${brief(numbers.length)} of ${brief(count)} points are shown; \`effects.parquet\` has all.`,
    unmatched && `Note that ${unmatched}.`,
  );
  const table = pooled ? avertedTable(pooled, null) : avertedTable(data.effects, numbers);
  return section("effects", "Effects", method, table, effectCharts(data.effects));
}
