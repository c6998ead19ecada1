// The section on outbreak sizes: histograms of the attack rate and of the number of infections.

import { Chart } from "./chart.js";
import { PALETTE } from "./colors.js";
import { data, indices } from "./data.js";
import { controls, gallery, menu, note, panel, section } from "./dom.js";
import { brief, counted } from "./format.js";
import { drawBars, heatMap } from "./plots.js";
import { cellAxis, numberAxis, roundTicks } from "./scales.js";
import {
  levelsOf,
  byValueCount,
  middleRow,
  parameterOptions,
  pointOptions,
  rowsAlong,
  settingsOf,
  thinningNote,
} from "./slices.js";

/** @import { Named } from "./data.js" */
/** @import { Axis } from "./scales.js" */

const ALL_POINTS = -1;
const RATE_TITLE = { name: "By attack rate", meaning: "Infections for each person." };
const COUNT_TITLE = { name: "By number of infections", meaning: "Each bar reaches twice as far as the last." };

/** @param {number[]} counts */
function sharesOf(counts) {
  const runs = counts.reduce((sum, count) => sum + count, 0);
  return counts.map((count) => count / runs);
}

/**
 * @param {Named} title
 * @param {Axis} xAxis
 * @param {number[]} counts
 * @param {{first: number, width: number, label: (bin: number) => string}} bins `first` is the left edge of bin 0.
 */
function histogram(title, xAxis, counts, { first, width, label }) {
  const heights = sharesOf(counts);
  const chart = new Chart(title, xAxis, numberAxis("share of runs", [0, ...heights]));
  const describe = (/** @type {number} */ bin) => [
    `${counted(counts[bin], "run")} (${brief(100 * heights[bin], 3)} %)`,
    label(bin),
  ];
  const edges = indices({ length: counts.length + 1 }).map((bin) => first + bin * width);
  drawBars(chart, { edges, heights, color: PALETTE[0], describe });
  return chart.figure;
}

/** @param {number} bin */
function infectionsIn(bin) {
  return bin < 2 ? counted(bin, "infection") : `${brief(2 ** (bin - 1))} to ${brief(2 ** bin - 1)} infections`;
}

export function sizesSection() {
  if (!data.sizes || data.runs < 2) return null;
  const { width, all, points } = data.sizes;
  const byRow = new Map(points.map((own) => [data.points.numbers.indexOf(own.point ?? -1), own]));
  const rows = [...byRow.keys()].filter((row) => data.points.replicas[row] > 1);
  const top = width * all.byRate.length;
  const rateAxis = { label: "attack_rate", from: 0, to: top, ticks: roundTicks(0, top) };
  const ratesIn = (/** @type {number} */ bin) => `attack_rate ${brief(bin * width)} to ${brief((bin + 1) * width)}`;
  const edges = indices({ length: all.byCount.length }).map((power) => ({ at: power + 0.5, text: brief(2 ** power) }));
  const from = all.byCount.findIndex((count) => count > 0) - 0.5;
  const ticks = edges.filter(({ at }) => at >= from);
  const countAxis = { label: "total_infections (log scale)", from, to: all.byCount.length - 0.5, ticks, isPlain: true };

  /**
   * @param {number} parameter
   * @param {number} through The row whose values the other parameters keep.
   */
  const alongChart = (parameter, through) => {
    const { name, levels } = data.parameters[parameter];
    const cells = rowsAlong(parameter, levelsOf(through)).flatMap((row, level) =>
      sharesOf(byRow.get(row)?.byRate ?? []).map((share, bin) => ({
        x: /** @type {[number, number]} */ ([level - 0.5, level + 0.5]),
        y: /** @type {[number, number]} */ ([bin * width, (bin + 1) * width]),
        value: share || null,
        describe: () => [`${brief(100 * share, 3)} % of runs`, ratesIn(bin), ...settingsOf(row)],
      })),
    );
    const held = settingsOf(through).toSpliced(parameter, 1).join(", ");
    const title = { name: `Along ${name}`, meaning: `The colour is the share of runs${held && `, at ${held}`}.` };
    return heatMap(title, [cellAxis(data.parameters[parameter], levels), rateAxis], cells);
  };

  const hasAlong = data.isWholeGrid && rows.length > 1 && points.length === data.experiment.points;
  let [chosen, along] = [ALL_POINTS, byValueCount()[0]];
  const charts = panel(() => {
    const { byRate, byCount } = byRow.get(chosen) ?? all;
    const options = data.experiment.points > 1 ? pointOptions(rows) : [];
    return [
      controls(
        menu("Point", [[ALL_POINTS, "all together"], ...options], chosen, (row) => (chosen = row)),
        hasAlong && menu("Along", parameterOptions(byValueCount()), along, (parameter) => (along = parameter)),
      ),
      gallery([
        histogram(RATE_TITLE, rateAxis, byRate, { first: 0, width, label: ratesIn }),
        histogram(COUNT_TITLE, countAxis, byCount, { first: -0.5, width: 1, label: infectionsIn }),
        ...(hasAlong ? [alongChart(along, chosen === ALL_POINTS ? middleRow(rows) : chosen)] : []),
      ]),
    ];
  });
  const method = note(
    "A mean hides whether outbreaks are all alike, or either fizzle or take off. These count every run.",
    rows.length > 0 && thinningNote(points.length, "the menu has"),
  );
  return section("sizes", "Outbreak sizes", method, charts);
}
