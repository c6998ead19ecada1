// The section that plots each output against each swept parameter.

import { Chart } from "./chart.js";
import { INK, PALETTE, lineColor } from "./colors.js";
import { data, indices, pick, spreadEvenly, withoutIntervals } from "./data.js";
import { controls, html, legend, menu, note, panel, prose, section } from "./dom.js";
import { binLabel, brief, intervalText, exact, withInterval } from "./format.js";
import { drawDots, drawLine, drawWhiskers, estimateAxis } from "./plots.js";
import { parameterAxis } from "./scales.js";
import {
  describePoint,
  fixedLevelMenus,
  byValueCount,
  middleLevels,
  outputChips,
  outputGallery,
  parameterOptions,
  rowsAlong,
  thinningNote,
  varyingOutputs,
  whyNoValue,
} from "./slices.js";

/** @import { Series } from "./plots.js" */
/** @typedef {{name: string, color: string, rows: number[]}} Group Points that share a colour. */

const NO_COLOR = -1;
const INTERVALS = "95 % intervals of the mean: Student's, or Wilson's for a share of runs.";

/**
 * @param {number} parameter
 * @param {number} output
 * @param {Group} group
 * @param {(row: number) => number} shift A horizontal offset for points that would otherwise overlap.
 * @returns {Series}
 */
function seriesOf(parameter, output, { color, rows }, shift) {
  const estimates = pick(data.points.outputs[output], rows);
  const at = rows.map((row) => data.parameters[parameter].levels[data.points.levels[parameter][row]].at + shift(row));
  const describe = (/** @type {number} */ index) => [
    `${data.outputs[output].name}: ${withInterval(estimates, index)}`,
    ...describePoint(rows[index]),
  ];
  return { at, estimates, color, describe };
}

/** @param {number} output */
function meanLabel(output) {
  return data.outputs[output].isFlag ? "share of runs" : `mean ${data.outputs[output].name}`;
}

/**
 * @param {number} parameter
 * @param {number} output
 * @param {Group[]} groups
 */
function lineChart(parameter, output, groups) {
  const { scale, levels } = data.parameters[parameter];
  const dodge = scale === "category" ? Math.min(0.15, 0.6 / groups.length) : 0;
  const all = groups.map((group, place) =>
    seriesOf(parameter, output, group, () => dodge * (place - (groups.length - 1) / 2)),
  );
  const estimates = all.map((series) => series.estimates);
  const yAxis = estimateAxis(meanLabel(output), estimates);
  const chart = new Chart(data.outputs[output], parameterAxis(data.parameters[parameter]), yAxis);
  for (const series of all) (dodge ? drawWhiskers : drawLine)(chart, series);
  for (const series of all) drawDots(chart, series, dodge ? 7 : levels.length <= 30 ? 5 : 0);
  chart.explainIfEmpty(`At these points: ${whyNoValue(groups.flatMap(({ rows }) => rows))}.`);
  return chart.figure;
}

/**
 * @param {number} parameter
 * @param {number} output
 * @param {Group[]} groups
 */
function scatterChart(parameter, output, groups) {
  const isCategory = data.parameters[parameter].scale === "category";
  const all = groups.map((group) =>
    seriesOf(parameter, output, group, (row) => (isCategory ? (((row * 0.618) % 1) - 0.5) / 2 : 0)),
  );
  const { bins, outputs } = (data.margins ?? [])[parameter];
  const describe = (/** @type {number} */ bin) => [
    `${data.outputs[output].name}: ${withInterval(outputs[output], bin)}`,
    `over all points with ${data.parameters[parameter].name} = ${binLabel(bins[0][bin])}`,
  ];
  const trend = { at: bins[0].map((bin) => bin.at), estimates: outputs[output], color: INK, describe };
  const count = data.points.numbers.length;
  const isSparse = count <= 60;
  const spans = all.map(({ estimates }) => (isSparse ? estimates : withoutIntervals(estimates.mean)));
  const yAxis = estimateAxis(meanLabel(output), [...spans, withoutIntervals(trend.estimates.mean)]);
  const chart = new Chart(data.outputs[output], parameterAxis(data.parameters[parameter], trend.at), yAxis);
  for (const series of all) {
    if (isSparse) drawWhiskers(chart, series, 0.5);
    drawDots(chart, series, isSparse ? 6 : count <= 800 ? 4 : 2.6, isSparse ? 0.9 : 0.5);
  }
  if (hasTrend(parameter)) {
    (isCategory ? drawWhiskers : drawLine)(chart, trend);
    drawDots(chart, trend, isCategory ? 8 : 0);
  }
  chart.explainIfEmpty(`At these points: ${whyNoValue(groups.flatMap(({ rows }) => rows))}.`);
  return chart.figure;
}

/**
 * Whether a parameter's bins hold enough points for their means to say more than the points do.
 * @param {number} parameter
 */
function hasTrend(parameter) {
  return data.experiment.points >= 4 * (data.margins ?? [])[parameter].bins[0].length;
}

/**
 * @param {number} colored The parameter whose levels get a colour each.
 * @param {(level: number) => number[]} rowsOf
 * @returns {Group[]}
 */
function groupsBy(colored, rowsOf) {
  if (colored === NO_COLOR) return [{ name: "", color: PALETTE[0], rows: rowsOf(0) }];
  const { levels, scale } = data.parameters[colored];
  return spreadEvenly(indices(levels), PALETTE.length).map((level, place, chosen) => ({
    name: exact(levels[level].value),
    color: lineColor(place, chosen.length, scale !== "category"),
    rows: rowsOf(level),
  }));
}

/** @param {number} parameter */
function parameterPanel(parameter) {
  const { name, meaning } = data.parameters[parameter];
  const canColor = (/** @type {number} */ other) =>
    other !== parameter && (data.isWholeGrid || data.parameters[other].count <= PALETTE.length);
  const others = byValueCount().filter(canColor);
  /** @type {[number, string][]} */
  const colorOptions = [[NO_COLOR, "nothing"], ...parameterOptions(others)];
  const held = middleLevels();
  let colored = others.find((other) => data.parameters[other].count <= PALETTE.length) ?? others.at(-1) ?? NO_COLOR;
  return panel(() => {
    const groups = groupsBy(colored, (level) =>
      data.isWholeGrid
        ? rowsAlong(parameter, colored === NO_COLOR ? held : held.with(colored, level))
        : indices(data.points.numbers).filter(
            (row) => colored === NO_COLOR || data.points.levels[colored][row] === level,
          ),
    );
    const colorMenu = menu("Colour by", colorOptions, colored, (other) => (colored = other));
    const by = data.parameters[colored];
    const some = by && by.count > groups.length ? ` (${groups.length} of its ${by.count} values)` : "";
    const draw = data.isWholeGrid ? lineChart : scatterChart;
    return [
      html("h3", {}, "Against ", html("code", {}, name), html("small", {}, ...prose(meaning))),
      controls(colorMenu, ...(data.isWholeGrid ? fixedLevelMenus(held, [parameter, colored]) : [])),
      by && legend(by.name + some, groups),
      outputGallery((output) => draw(parameter, output, groups)),
    ];
  });
}

/** Without a sweep, each output is one number. */
function tiles() {
  const tile = (/** @type {number} */ output) => {
    const [{ name, meaning }, estimates] = [data.outputs[output], data.points.outputs[output]];
    const [mean, interval] = [
      brief(estimates.mean[0]),
      estimates.mean[0] === null ? whyNoValue([0]) : intervalText(estimates, 0),
    ];
    return html("div", { title: meaning }, html("code", {}, name), html("b", {}, mean), html("span", {}, interval));
  };
  const ranked = indices(data.outputs).sort((one, other) => data.outputs[one].rank - data.outputs[other].rank);
  return html("div", { class: "tiles" }, ...ranked.map(tile));
}

export function outputsSection() {
  const hasIntervals = data.points.replicas.some((replicas) => replicas > 1);
  if (data.parameters.length === 0) {
    const method = hasIntervals ? `Means over the runs, with ${INTERVALS}` : "One run, so true is 1 and false is 0.";
    return section("outputs", "Outputs", note(method), tiles());
  }
  const constant = data.outputs
    .filter((output) => !output.varies)
    .map(({ name, mean }) => `\`${name}\` ${brief(mean)}`);
  const method = data.isWholeGrid
    ? note(
        "Means over each point's runs.",
        hasIntervals ? `Bands and whiskers are ${INTERVALS}` : "With one run a point there are no intervals.",
      )
    : note(
        "Each dot is the mean of one point.",
        thinningNote(data.points.numbers.length, "there are dots for"),
        indices(data.parameters).some(hasTrend) &&
          "The dark line is the mean of all points in a stretch of the parameter, whatever the others are.",
        data.margins?.[0].outputs.some(({ low }) => low.some(Boolean)) &&
          "Its band is a 95 % interval from their scatter.",
      );
  const chips = panel(() => [
    outputChips(),
    constant.length > 0 && note(`The same in every run: ${constant.join(", ")}.`),
  ]);
  chips.classList.add("bare");
  const panels = varyingOutputs().length ? byValueCount().map(parameterPanel) : [];
  return section("outputs", "Outputs", method, chips, ...panels);
}
