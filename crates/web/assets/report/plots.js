// Draws data inside a chart: dots, lines, whiskers, bars and heat maps.

import { Chart } from "./chart.js";
import { viridis } from "./colors.js";
import { indices } from "./data.js";
import { brief } from "./format.js";
import { extent, listAxis, numberAxis, projection, roundTicks } from "./scales.js";

/** @import { Estimates, Named, Numbers } from "./data.js" */
/** @import { Axis } from "./scales.js" */
/** @typedef {{at: number[], estimates: Estimates, color: string, describe: (index: number) => string[]}} Series */

/**
 * An axis that spans the estimates. If no mean is negative, the axis stops at 0 even where an interval goes below.
 * @param {string} label
 * @param {Estimates[]} all
 */
export function estimateAxis(label, all) {
  const numbers = all.flatMap(({ mean, low, high }) => [...mean, ...low, ...high]);
  const floor = extent(all.flatMap(({ mean }) => mean))[0] < 0 ? -Infinity : 0;
  const clamped = numbers.map((number) => number && Math.max(number, floor));
  return numberAxis(label, clamped);
}

/**
 * Groups the indices of the non-null numbers into consecutive ranges.
 * @param {Numbers} numbers
 */
function nonNullRanges(numbers) {
  /** @type {number[][]} */
  const found = [[]];
  numbers.forEach((number, index) => (number === null ? found.push([]) : found[found.length - 1].push(index)));
  return found.filter((range) => range.length > 0);
}

/**
 * @param {Chart} chart
 * @param {Series} series
 * @param {Numbers} numbers
 * @param {number} index
 */
function pixel(chart, { at }, numbers, index) {
  return `${chart.x(at[index])} ${chart.y(numbers[index] ?? 0)}`;
}

/**
 * Dots at the means, each with its tooltip. A `size` of 0 adds only the tooltips.
 * @param {Chart} chart
 * @param {Series} series
 */
export function drawDots(chart, series, size = 6, opacity = 1) {
  const { at, estimates, color, describe } = series;
  const present = nonNullRanges(estimates.mean).flat();
  const d = present.map((index) => `M${pixel(chart, series, estimates.mean, index)}h0`).join("");
  if (size) chart.add("path", { class: "dots", d, stroke: color, "stroke-width": size, "stroke-opacity": opacity });
  for (const index of present) {
    chart.targets.push({
      x: chart.x(at[index]),
      y: chart.y(estimates.mean[index] ?? 0),
      lines: () => describe(index),
    });
  }
}

/**
 * @param {Chart} chart
 * @param {Series} series
 */
export function drawWhiskers(chart, series, opacity = 1) {
  const { low, high } = series.estimates;
  const whisker = (/** @type {number} */ index) =>
    `M${pixel(chart, series, low, index)}m-3 0h6m-3 0L${pixel(chart, series, high, index)}m-3 0h6`;
  const d = nonNullRanges(low).flat().map(whisker).join("");
  chart.add("path", { class: "whiskers", d, stroke: series.color, "stroke-opacity": opacity });
}

/**
 * A line through the means, in a band between the ends of their intervals.
 * @param {Chart} chart
 * @param {Series} series
 */
export function drawLine(chart, series, opacity = 0.18) {
  const { mean, low, high } = series.estimates;
  const along = (/** @type {Numbers} */ numbers, /** @type {number[]} */ range) =>
    range.map((index) => pixel(chart, series, numbers, index)).join("L");
  const band = nonNullRanges(low).map((range) => `M${along(low, range)}L${along(high, range.toReversed())}Z`);
  chart.add("path", { class: "band", d: band.join(""), fill: series.color, "fill-opacity": opacity });
  const d = nonNullRanges(mean).map((range) => `M${along(mean, range)}h0`);
  chart.add("path", { class: "line", d: d.join(""), stroke: series.color });
}

/**
 * Bars from 0, each between two edges.
 * @param {Chart} chart
 * @param {Pick<Series, "color" | "describe"> & {edges: number[], heights: number[]}} bars
 */
export function drawBars(chart, { edges, heights, color, describe }) {
  const bar = (/** @type {number} */ height, /** @type {number} */ index) => {
    const [left, right] = [chart.x(edges[index]) + 0.4, chart.x(edges[index + 1]) - 0.4];
    // Give every non-empty bar a minimum height, so that rare outcomes stay visible.
    const top = Math.min(chart.y(height), chart.y(0) - 1.5);
    if (height === 0) return "";
    for (let y = top; y < chart.y(0); y += 20)
      chart.targets.push({ x: (left + right) / 2, y, lines: () => describe(index) });
    return `M${left} ${chart.y(0)}V${top}H${right}V${chart.y(0)}Z`;
  };
  chart.add("path", { class: "bars", d: heights.map(bar).join(""), fill: color });
}

/**
 * A chart with a row for each label, and in it a dot and a whisker for each series.
 * @param {Named} title
 * @param {{xLabel: string, yLabel: string, labels: string[], mustInclude: number[]}} axes The x axis spans `mustInclude`.
 * @param {Omit<Series, "at">[]} all
 * @param {string} whyEmpty
 */
export function rowChart(title, { xLabel, yLabel, labels, mustInclude }, all, whyEmpty) {
  const numbers = all.flatMap(({ estimates: { mean, low, high } }) => [...mean, ...low, ...high]);
  const height = Math.max(150, 54 + labels.length * (10 + 9 * all.length));
  const xAxis = numberAxis(xLabel, [...numbers, ...mustInclude]);
  const chart = new Chart(title, xAxis, listAxis(yLabel, labels.toReversed()), { height });
  chart.add("path", { class: "zero", d: `M${chart.x(0)} ${chart.box.top}V${chart.box.bottom}` });
  all.forEach(({ estimates: { mean, low, high }, color, describe }, place) => {
    for (const row of nonNullRanges(mean).flat()) {
      const [x, y] = [chart.x(mean[row] ?? 0), chart.y(labels.length - 1 - row) + (place - (all.length - 1) / 2) * 9];
      const d = low[row] === null ? "" : `M${chart.x(low[row])} ${y}H${chart.x(high[row] ?? 0)}`;
      chart.add("path", { class: "line", d, stroke: color });
      chart.add("circle", { cx: x, cy: y, r: 3.6, fill: color });
      chart.targets.push({ x, y, lines: () => describe(row) });
    }
  });
  const emptyRows = indices(labels).filter((row) => all.every(({ estimates }) => estimates.mean[row] === null));
  for (const row of emptyRows.length < labels.length ? emptyRows : [])
    chart.add("text", { class: "tick", x: chart.box.left + 6, y: chart.y(labels.length - 1 - row) + 4 }, "no value");
  chart.explainIfEmpty(whyEmpty);
  return chart.figure;
}

/**
 * A heat map, with its colour scale beside it. Cells without a number stay white.
 * @param {Named} title
 * @param {[Axis, Axis]} axes
 * @param {{x: [number, number], y: [number, number], value: number | null, describe: () => string[]}[]} cells
 */
export function heatMap(title, [xAxis, yAxis], cells) {
  const SHADES = 128;
  const chart = new Chart(title, xAxis, yAxis, { right: 62 });
  const [from, to] = extent(cells.map((cell) => cell.value));
  const scale = { label: "", from, to: to > from ? to : from + 1, ticks: [] };
  const shadeOf = projection(scale, 0, SHADES - 1);
  const paths = Array(SHADES).fill("");
  for (const { x, y, value, describe } of cells) {
    if (value === null) continue;
    const [left, right, bottom, top] = [...x.map(chart.x), ...y.map(chart.y)];
    paths[Math.round(shadeOf(value))] += `M${left} ${top}H${right}V${bottom}H${left}Z`;
    chart.targets.push({ x: (left + right) / 2, y: (top + bottom) / 2, lines: describe });
  }
  const { right, top, bottom } = chart.box;
  const step = (bottom - top) / SHADES;
  for (const shade of indices(paths)) {
    const fill = viridis(shade / (SHADES - 1));
    if (paths[shade]) chart.add("path", { class: "cells", d: paths[shade], fill });
    chart.add("rect", { x: right + 8, y: top, width: 10, height: step * (SHADES - shade), fill });
  }
  const place = projection(scale, bottom, top);
  for (const { at, text } of to > from ? roundTicks(from, to) : [{ at: from, text: brief(from) }]) {
    chart.add("text", { class: "tick", x: right + 22, y: place(at) + 4 }, text);
  }
  chart.explainIfEmpty("None of these points has a value.");
  return chart.figure;
}
