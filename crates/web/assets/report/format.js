// Formats numbers, intervals and labels.

/** @import { Bin, Estimates } from "./data.js" */

/**
 * Rounds to `digits` significant digits, but never drops digits before the decimal point.
 * @param {number | string | null} value
 */
export function brief(value, digits = 4) {
  if (value === null) return "–";
  if (typeof value === "string") return value;
  const size = Math.abs(value);
  if (size > 0 && (size < 1e-4 || size >= 1e15))
    return Number(value.toPrecision(digits)).toExponential().replace(/^-/, "−");
  const rounded = size >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits));
  const [whole, fraction] = String(Math.abs(rounded)).split(".");
  return (rounded < 0 ? "−" : "") + whole.replace(/\B(?=(\d{3})+$)/g, ",") + (fraction ? `.${fraction}` : "");
}

/**
 * A parameter's value: in full if it has at most ten significant digits, and otherwise rounded to four.
 * @param {number | string} value
 */
export function exact(value) {
  return brief(value, typeof value === "number" && Number(value.toPrecision(10)) !== value ? 4 : 10);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${brief(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * The ends of an interval, or nothing if there is none.
 * @param {Estimates} estimates
 * @param {number} at
 */
export function intervalText({ low, high }, at) {
  return low[at] === null || low[at] === high[at] ? "" : `${brief(low[at])} to ${brief(high[at])}`;
}

/**
 * @param {Estimates} estimates
 * @param {number} at
 */
export function withInterval(estimates, at) {
  const interval = intervalText(estimates, at);
  return brief(estimates.mean[at]) + (interval && ` (${interval})`);
}

/** @param {Bin} bin */
export function binLabel({ first, last }) {
  return first.at === last.at ? exact(first.value) : `${exact(first.value)} to ${exact(last.value)}`;
}

/**
 * Clips labels so that they stay different: around the first letter at which they differ, or else with a number.
 * @param {string[]} labels
 * @param {number} most
 */
export function clippedApart(labels, most) {
  const areApart = (/** @type {string[]} */ short) => new Set(short).size === new Set(labels).size;
  const plain = labels.map((label) => clipped(label, most));
  if (areApart(plain)) return plain;
  const letters = labels.map((label) => [...label]);
  const shared = letters[0].findIndex((letter, place) => letters.some((other) => other[place] !== letter));
  const rests = letters.map((label) => clipped(`…${label.slice(Math.max(0, shared - 2)).join("")}`, most));
  return areApart(rests) ? rests : rests.map((rest, place) => `(${place + 1}) ${clipped(rest, most - 4)}`);
}

/**
 * @param {string} text
 * @param {number} most
 */
export function clipped(text, most) {
  const letters = [...text];
  if (letters.length <= most) return text;
  // Cut from the middle, because file names often differ only at the end.
  const half = Math.max(1, Math.floor((most - 1) / 2));
  return `${letters.slice(0, half).join("")}…${letters.slice(-half).join("")}`;
}
