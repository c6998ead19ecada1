// Axes: their ranges, their ticks, and the mapping from values to pixels.

import { clamp, spreadEvenly } from "./data.js";
import { brief, exact } from "./format.js";

/** @import { Level, Numbers, Parameter } from "./data.js" */
/** @typedef {{at: number, text: string}} Tick */
/** @typedef {{label: string, from: number, to: number, ticks: Tick[], isLog?: boolean, isPlain?: boolean}} Axis */

/**
 * The minimum and the maximum, or 0 and 1 if there are no numbers.
 * @param {Numbers} numbers
 */
export function extent(numbers) {
  let [least, greatest] = [Infinity, -Infinity];
  for (const number of numbers) {
    if (number !== null) [least, greatest] = [Math.min(least, number), Math.max(greatest, number)];
  }
  return least > greatest ? [0, 1] : [least, greatest];
}

/**
 * Ticks at round numbers between `from` and `to`, all with the same suffix (none, k or M).
 * @param {number} from
 * @param {number} to
 * @returns {Tick[]}
 */
export function roundTicks(from, to, areWhole = false) {
  const rough = Math.max((to - from) / 7, areWhole ? 1 : Number.MIN_VALUE);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough * 0.999) ?? 10);
  const size = Math.max(Math.abs(from), Math.abs(to));
  const [unit, suffix] = size >= 1e6 && step >= 1e4 ? [1e6, "M"] : size >= 1e4 && step >= 1e3 ? [1e3, "k"] : [1, ""];
  const first = Math.ceil(from / step - 1e-9);
  const count = Math.min(Math.floor(to / step + 1e-9) - first + 1, 12);
  return Array.from({ length: count }, (_, index) => {
    const at = (first + index) * step;
    return { at, text: brief(at / unit, 12) + (at ? suffix : "") };
  });
}

/**
 * An axis that holds these numbers. It starts at 0 unless that would flatten them.
 * @param {string} label
 * @param {Numbers} numbers
 * @returns {Axis}
 */
export function numberAxis(label, numbers) {
  let [from, to] = extent(numbers);
  if (from > 0 && (from < 0.5 * to || from === to)) from = 0;
  if (from === to) [from, to] = from < 0 ? [from, 0] : [0, 1];
  const margin = (to - from) * 0.04;
  [from, to] = [from === 0 ? 0 : from - margin, to + margin];
  return { label, from, to, ticks: roundTicks(from, to) };
}

/**
 * A categorical axis with a position for each text, at 0, 1, 2 and so on.
 * @param {string} label
 * @param {string[]} texts
 * @returns {Axis}
 */
export function listAxis(label, texts, mostTicks = Infinity) {
  const every = Math.max(1, Math.ceil(texts.length / mostTicks));
  const ticks = texts.map((text, at) => ({ at, text })).filter(({ at }) => at % every === 0);
  return { label, from: -0.5, to: texts.length - 0.5, ticks, isPlain: true };
}

/**
 * @param {number} from
 * @param {number} to
 */
function logTicks(from, to) {
  const [first, last] = [Math.floor(Math.log10(from)), Math.ceil(Math.log10(to))];
  const every = Math.ceil((last - first) / 6);
  const ticks = [];
  for (let power = first; power <= last; power += every) {
    for (const digit of to / from <= 150 ? [1, 2, 5] : [1]) ticks.push(Number(`${digit}e${power}`));
  }
  return ticks.filter((at) => at >= from && at <= to).map((at) => ({ at, text: brief(at) }));
}

/**
 * @param {Pick<Parameter, "name" | "scale" | "levels">} parameter
 * @param {number[]} others Further positions that the axis must include.
 * @returns {Axis}
 */
export function parameterAxis({ name, scale, levels }, others = []) {
  const [from, to] = extent([...levels.map((level) => level.at), ...others]);
  const own = spreadEvenly(levels, 8).map(({ at, value }) => ({ at, text: exact(value) }));
  if (scale === "category" || scale === "ordinal") {
    const label = scale === "ordinal" ? `${name} (not to scale)` : name;
    return { label, from: from - 0.5, to: to + 0.5, ticks: own, isPlain: true };
  }
  const useOwn = levels.length <= 5 && own.every(({ text }) => text.length < 8);
  if (scale === "log") {
    const margin = (to / from) ** 0.03;
    const span = { from: from / margin, to: to * margin };
    return { label: `${name} (log scale)`, ...span, ticks: useOwn ? own : logTicks(span.from, span.to), isLog: true };
  }
  const margin = (to - from) * 0.03 || 0.5;
  const areWhole = levels.every(({ at }) => Number.isInteger(at));
  const ticks = useOwn ? own : roundTicks(from - margin, to + margin, areWhole);
  return { label: name, from: from - margin, to: to + margin, ticks };
}

/**
 * A heat map's axis, with an equally wide cell for each level or bin. Over ten numeric cells get round ticks.
 * @param {Parameter} parameter
 * @param {Level[]} cells
 */
export function cellAxis(parameter, cells) {
  const texts = cells.map(({ value }) => exact(value));
  const axis = listAxis(parameter.name, texts, 10);
  if (cells.length <= 10 || !["linear", "log"].includes(parameter.scale)) return axis;
  const { label, ticks, isLog } = parameterAxis({ ...parameter, levels: cells });
  const map = isLog ? Math.log : Number;
  const interpolate = (/** @type {Tick} */ { at, text }) => {
    const below = cells.findLastIndex((other) => other.at <= at);
    const cell = clamp(below, 0, cells.length - 2);
    return { text, at: cell + (map(at) - map(cells[cell].at)) / (map(cells[cell + 1].at) - map(cells[cell].at)) };
  };
  return {
    ...axis,
    label,
    ticks: ticks.map(interpolate).filter(({ at }) => at > axis.from - 0.2 && at < axis.to + 0.2),
  };
}

/**
 * Returns a function that maps a value on the axis to a pixel from `start` to `end`. Values outside are clamped.
 * @param {Axis} axis
 * @param {number} start
 * @param {number} end
 */
export function projection({ from, to, isLog }, start, end) {
  const map = isLog ? Math.log : Number;
  return (/** @type {number} */ at) => {
    const share = clamp((map(at) - map(from)) / (map(to) - map(from)), 0, 1);
    return Math.round(10 * (start + (end - start) * share)) / 10;
  };
}
