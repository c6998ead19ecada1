// The section of heat maps: each output against two parameters.

import { data, indices } from "./data.js";
import { controls, menu, note, panel, section } from "./dom.js";
import { binLabel, brief, withInterval } from "./format.js";
import { heatMap } from "./plots.js";
import { cellAxis } from "./scales.js";
import {
  describePoint,
  fixedLevelMenus,
  byValueCount,
  middleLevels,
  outputGallery,
  parameterOptions,
  rowAt,
  shownOutputs,
} from "./slices.js";

/** @import { Level } from "./data.js" */

/**
 * @typedef {object} Plane
 * @property {Level[][]} places The levels of the columns, and those of the rows.
 * @property {(output: number, column: number, row: number) => {value: number | null, describe: () => string[]}} cell
 */

/**
 * @param {number[]} pair
 * @param {number[]} held
 * @returns {Plane}
 */
function sliceOfGrid([across, up], held) {
  return {
    places: [across, up].map((parameter) => data.parameters[parameter].levels),
    cell(output, column, row) {
      const [point, estimates] = [rowAt(held.with(across, column).with(up, row)), data.points.outputs[output]];
      const describe = () => [
        `${data.outputs[output].name}: ${withInterval(estimates, point)}`,
        ...describePoint(point),
      ];
      return { value: estimates.mean[point], describe };
    },
  };
}

/**
 * @param {number[]} pair
 * @returns {Plane}
 */
function binnedPlane(pair) {
  const [margin] = (data.margins ?? []).filter(({ parameters }) => pair.every((one) => parameters.includes(one)));
  const isTransposed = margin.parameters[0] !== pair[0];
  const bins = isTransposed ? margin.bins.toReversed() : margin.bins;
  const isToScale = (/** @type {number} */ axis) => ["linear", "log"].includes(data.parameters[pair[axis]].scale);
  return {
    places: bins.map((all, axis) =>
      all.map((bin) => ({ at: bin.at, value: isToScale(axis) ? brief(bin.at, 3) : binLabel(bin) })),
    ),
    cell(output, column, row) {
      const value =
        margin.outputs[output].mean[isTransposed ? row * bins[0].length + column : column * bins[1].length + row];
      const where = () =>
        [column, row].map((bin, axis) => `${data.parameters[pair[axis]].name} = ${binLabel(bins[axis][bin])}`);
      return { value, describe: () => [`${data.outputs[output].name}: ${brief(value)}`, ...where()] };
    },
  };
}

/**
 * @param {number[]} pair
 * @param {Plane} plane
 * @param {number} output
 */
function heatChart(pair, { places, cell }, output) {
  const [xAxis, yAxis] = pair.map((parameter, axis) => cellAxis(data.parameters[parameter], places[axis]));
  const span = (/** @type {number} */ at) => /** @type {[number, number]} */ ([at - 0.5, at + 0.5]);
  const cells = indices(places[0]).flatMap((column) =>
    indices(places[1]).map((row) => ({ x: span(column), y: span(row), ...cell(output, column, row) })),
  );
  const { name, isFlag } = data.outputs[output];
  const meaning = isFlag ? "The colour is the share of runs." : "The colour is the mean.";
  return heatMap({ name, meaning }, [xAxis, yAxis], cells);
}

export function heatSection() {
  const paired = data.margins
    ?.filter(({ parameters }) => parameters.length === 2)
    .flatMap(({ parameters }) => parameters);
  const choices = byValueCount().filter((parameter) => paired?.includes(parameter) ?? true);
  if (choices.length < 2 || shownOutputs().length === 0) return null;
  const held = middleLevels();
  let pair = choices.slice(0, 2);
  const maps = panel(() => {
    const axisMenu = (/** @type {string} */ label, /** @type {number} */ axis) =>
      menu(label, parameterOptions(choices), pair[axis], (parameter) => {
        pair = pair.includes(parameter) ? pair.toReversed() : pair.with(axis, parameter);
      });
    const plane = data.isWholeGrid ? sliceOfGrid(pair, held) : binnedPlane(pair);
    return [
      controls(...["Across", "Up"].map(axisMenu), ...(data.isWholeGrid ? fixedLevelMenus(held, pair) : [])),
      outputGallery((output) => heatChart(pair, plane, output)),
    ];
  });
  const method = note(
    data.isWholeGrid
      ? "Each cell is one point."
      : "Each cell is the mean of all points that fall in it, whatever their other parameters are.",
    "A white cell has no value.",
    choices.length < data.parameters.length && `Only the first ${choices.length} parameters can be chosen.`,
  );
  return section("heat", "Heat maps", method, maps);
}
