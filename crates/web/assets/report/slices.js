// Selects the outputs and points that a chart shows. A level is one of a swept parameter's values, and a row is an
// index into `data.points`.

import { data, indices } from "./data.js";
import { button, gallery, html, menu, note, redrawPanels } from "./dom.js";
import { brief, counted, exact } from "./format.js";

/** The outputs that are not the same in every run, the most informative first. */
export function varyingOutputs() {
  const varying = indices(data.outputs).filter((output) => data.outputs[output].varies);
  return varying.sort((one, other) => data.outputs[one].rank - data.outputs[other].rank);
}

/** @type {Set<number> | undefined} */
let chosenOutputs;

export function shownOutputs() {
  const chosen = (chosenOutputs ??= new Set(varyingOutputs().slice(0, data.parameters.length > 2 ? 3 : 6)));
  return varyingOutputs().filter((output) => chosen.has(output));
}

/**
 * A chart for each output that is shown, or the reason why there is none.
 * @param {(output: number) => HTMLElement} chartOf
 */
export function outputGallery(chartOf) {
  if (shownOutputs().length > 0) return gallery(shownOutputs().map(chartOf));
  return note(varyingOutputs().length > 0 ? "Choose an output under Outputs." : "No output varies between the runs.");
}

/**
 * Why an output has no mean at any of these rows.
 * @param {number[]} rows
 */
export function whyNoValue(rows) {
  return rows.some((row) => data.points.replicas[row] > 0) ? "null in every run" : "no runs yet";
}

/** Buttons that show and hide each output throughout the page. */
export function outputChips() {
  const [all, shown] = [varyingOutputs(), shownOutputs()];
  const choose = (/** @type {number[]} */ outputs) => {
    chosenOutputs = new Set(outputs);
    redrawPanels();
  };
  const chip = (/** @type {number} */ output) => {
    const [{ name, meaning }, isShown] = [data.outputs[output], shown.includes(output)];
    const toggled = isShown ? shown.filter((other) => other !== output) : [...shown, output];
    return button(name, { "aria-pressed": String(isShown), title: meaning }, () => choose(toggled));
  };
  const hasAll = shown.length === all.length;
  const rest = button(hasAll ? "Show fewer" : "Show all", { class: "link" }, () =>
    choose(hasAll ? all.slice(0, 3) : all),
  );
  return html("div", { class: "chips" }, ...all.map(chip), all.length > 3 && rest);
}

/**
 * The level of each parameter at a row of the points.
 * @param {number} row
 */
export function levelsOf(row) {
  return data.points.levels.map((levels) => levels[row]);
}

/** @type {Map<string, number> | undefined} */
let rowsByLevels;

/**
 * The row of a whole grid that has these levels.
 * @param {number[]} levels
 */
export function rowAt(levels) {
  rowsByLevels ??= new Map(indices(data.points.numbers).map((row) => [levelsOf(row).join(), row]));
  return rowsByLevels.get(levels.join()) ?? 0;
}

/**
 * The rows of a whole grid at which one parameter takes each of its levels, and the others are `held`.
 * @param {number} parameter
 * @param {number[]} held
 */
export function rowsAlong(parameter, held) {
  return indices(data.parameters[parameter].levels).map((level) => rowAt(held.with(parameter, level)));
}

/** The middle level of each parameter. With two levels it is the second, so that a switch is on. */
export function middleLevels() {
  return data.parameters.map(({ levels }) => Math.floor(levels.length / 2));
}

/**
 * The row, among `rows`, that is in the middle of the sweep.
 * @param {number[]} rows
 */
export function middleRow(rows) {
  const middle = data.isWholeGrid ? rowAt(middleLevels()) : -1;
  return rows.includes(middle) ? middle : rows[Math.floor(rows.length / 2)];
}

/** The parameters, those with the most values first. */
export function byValueCount() {
  return indices(data.parameters).sort((one, other) => data.parameters[other].count - data.parameters[one].count);
}

/**
 * @param {number} parameter
 * @param {number} row
 */
export function valueAt(parameter, row) {
  return exact(data.parameters[parameter].levels[data.points.levels[parameter][row]].value);
}

/** @param {number} row */
export function settingsOf(row) {
  return data.parameters.map(({ name }, parameter) => `${name} = ${valueAt(parameter, row)}`);
}

/**
 * The lines of a tooltip that say which point it is about.
 * @param {number} row
 */
export function describePoint(row) {
  return [...settingsOf(row), `point ${data.points.numbers[row]}, ${counted(data.points.replicas[row], "run")}`];
}

/**
 * @param {number[]} rows
 * @returns {[number, string][]}
 */
export function pointOptions(rows) {
  return rows.map((row) => [row, `${data.points.numbers[row]}: ${settingsOf(row).join(", ")}`]);
}

/**
 * @param {number[]} parameters
 * @returns {[number, string][]}
 */
export function parameterOptions(parameters) {
  return parameters.map((parameter) => [parameter, data.parameters[parameter].name]);
}

/**
 * A menu for each parameter that is not `free`, which changes its level in `held`.
 * @param {number[]} held
 * @param {number[]} free
 */
export function fixedLevelMenus(held, free) {
  return data.parameters.map(({ name, levels }, parameter) => {
    if (free.includes(parameter)) return null;
    const options = levels.map(({ value }) => exact(value));
    return menu(`${name} =`, options, held[parameter], (level) => (held[parameter] = level));
  });
}

/**
 * A sentence that says how many points were included, or false if all were.
 * @param {number} kept
 * @param {string} what
 */
export function thinningNote(kept, what) {
  const { points } = data.experiment;
  return (
    kept < points && `To keep this file small, ${what} ${brief(kept)} of the ${brief(points)} points, spread evenly.`
  );
}
