// The section on epidemic curves: the counts at each step.

import { Chart, wide } from "./chart.js";
import { lineColor, stateColors } from "./colors.js";
import { data, indices, spreadEvenly } from "./data.js";
import { controls, gallery, html, legend, menu, note, panel, section } from "./dom.js";
import { brief, counted, withInterval } from "./format.js";
import { drawDots, drawLine, estimateAxis } from "./plots.js";
import { extent, roundTicks } from "./scales.js";
import {
  levelsOf,
  byValueCount,
  middleLevels,
  parameterOptions,
  pointOptions,
  rowsAlong,
  settingsOf,
  thinningNote,
  valueAt,
} from "./slices.js";

/** @import { Curves, Named } from "./data.js" */
/** @typedef {{name: string, color: string, curves: Curves, count: number}} Curve */

const MAX_COMPARED = 6;
/** The measures that always get a chart. The others are in the menu. */
const MAX_MEASURES = 6;

/**
 * @param {Named} title
 * @param {string} yLabel
 * @param {Curve[]} lines
 * @param {{width?: number, height?: number}} size
 */
function curveChart(title, yLabel, lines, size = {}) {
  const countNames = data.curves?.counts ?? [];
  const last = Math.max(1, ...lines.map(({ curves }) => curves.steps.at(-1) ?? 0));
  const allEstimates = lines.map(({ curves, count }) => curves.counts[count]);
  const yAxis = estimateAxis(yLabel, allEstimates);
  const chart = new Chart(title, { label: "step", from: 0, to: last, ticks: roundTicks(0, last, true) }, yAxis, size);
  for (const { name, color, curves, count } of lines) {
    const estimates = curves.counts[count];
    const describe = (/** @type {number} */ index) => [
      `${countNames[count].name}: ${withInterval(estimates, index)}`,
      ...(name && name !== countNames[count].name ? [name] : []),
      `step ${brief(curves.steps[index])}, ${counted(curves.replicas, "run")}`,
    ];
    const series = { at: curves.steps, estimates, color, describe };
    drawLine(chart, series, 0.14);
    drawDots(chart, series, 0);
  }
  return chart.figure;
}

/**
 * An even spread of `rows`, in which `focus` replaces the row that is nearest to it.
 * @param {number[]} rows
 * @param {number} focus
 */
function spreadAround(rows, focus) {
  const spread = spreadEvenly(rows, MAX_COMPARED);
  const distances = spread.map((row) => Math.abs(rows.indexOf(row) - rows.indexOf(focus)));
  return spread.with(distances.indexOf(Math.min(...distances)), focus);
}

export function curvesSection() {
  if (!data.curves?.points.length) return null;
  const { counts, areActive, measures, isLogSpaced, every, chosen, points } = data.curves;
  const byRow = new Map(points.map((curves) => [data.points.numbers.indexOf(curves.point), curves]));
  const rows = [...byRow.keys()];
  const occurs = (/** @type {number} */ count) => points.some((curves) => curves.counts[count].mean.some(Boolean));
  const ofStates = indices(areActive).filter(occurs);
  const ofOthers = indices(counts).slice(areActive.length).filter(occurs);
  const leading = [...new Set([...[...ofOthers, ...ofStates].slice(0, 2), ...measures.slice(0, MAX_MEASURES)])];
  const further = [...ofStates.toReversed(), ...ofOthers].filter((count) => !leading.includes(count));
  /** @type {[number, string][]} */
  const furtherOptions = further.map((count) => [count, counts[count].name]);
  const colors = stateColors(ofStates.map((count) => areActive[count]));
  const canSlice = data.isWholeGrid && chosen === data.experiment.points && data.parameters.length > 0;
  let [along, extra] = [byValueCount()[0], further[0]];
  // Start at the point with the highest peak.
  const peak = (/** @type {number} */ row) => extent(byRow.get(row)?.counts[leading[0]]?.mean ?? [0])[1];
  const candidates = canSlice ? rowsAlong(along, middleLevels()).filter((row) => byRow.has(row)) : [];
  let focus = (candidates.length ? candidates : rows).reduce((best, row) => (peak(row) > peak(best) ? row : best));

  /** The points that are drawn together. */
  const compared = () => {
    const unfocused = rows.filter((row) => row !== focus);
    const others = spreadEvenly(unfocused, MAX_COMPARED - 1);
    const shown = canSlice ? spreadAround(rowsAlong(along, levelsOf(focus)), focus) : [focus, ...others];
    return shown.flatMap((row, place) => {
      const [curves, name] = [byRow.get(row), canSlice ? valueAt(along, row) : settingsOf(row).join(", ")];
      const color = lineColor(place, shown.length, canSlice && data.parameters[along].scale !== "category");
      return curves ? [{ name, color, curves }] : [];
    });
  };

  const charts = panel(() => {
    const [lines, curves] = [compared(), byRow.get(focus) ?? points[0]];
    const linesOf = (/** @type {number} */ count) => lines.map((line) => ({ ...line, count }));
    const countChart = (/** @type {number} */ count) => curveChart(counts[count], counts[count].name, linesOf(count));
    const stateLines = ofStates.map((count, at) => ({ name: counts[count].name, color: colors[at], curves, count }));
    const where = settingsOf(focus).join(", ");
    const allStates = curveChart({ name: "All states", meaning: where && `At ${where}.` }, "count", stateLines, wide());
    return [
      controls(
        menu("Point", pointOptions(rows), focus, (row) => (focus = row)),
        canSlice && menu("Compare along", parameterOptions(byValueCount()), along, (parameter) => (along = parameter)),
        menu("Also show", furtherOptions, extra, (count) => (extra = count)),
      ),
      data.parameters.length > 0 && legend(canSlice ? data.parameters[along].name : "", lines),
      gallery([...leading, ...further.filter((count) => count === extra)].map(countChart)),
      html("div", { class: "states beside" }, allStates, legend("", stateLines)),
    ];
  });
  const widest = Math.max(...points.map((curves) => curves.every));
  const method = note(
    "Lines are means over the recorded runs, and a band holds the middle 90 % of them.",
    "A run that has ended keeps its last counts.",
    measures.length > 0 && "It no longer counts towards a value that depends on time.",
    isLogSpaced && "The recorded steps are spaced on a logarithmic scale.",
    thinningNote(chosen, "there are curves for"),
    widest > every &&
      !isLogSpaced &&
      `Long curves are thinned, to as little as one step in ${brief(widest)}, so a brief peak may be missed.`,
  );
  return section("curves", "Epidemic curves", method, charts);
}
