// What is drawn within a chart's axes.

import { Chart } from "./chart.js";
import { viridis } from "./colors.js";
import { indices } from "./data.js";
import { brief } from "./format.js";
import { extent, listAxis, numberAxis, projection, roundTicks } from "./scales.js";

/** @import { Estimates, Named, Numbers } from "./data.js" */
/** @import { Axis } from "./scales.js" */
/** @typedef {{at: number[], estimates: Estimates, color: string, describe: (index: number) => string[]}} Series */

/**
 * An axis for some series. An interval may reach below 0 where no value can, and the axis does not follow it there.
 * @param {string} label
 * @param {Estimates[]} all
 */
export function estimateAxis(label, all) {
  const numbers = all.flatMap(({ mean, low, high }) => [...mean, ...low, ...high]);
  const floor = extent(all.flatMap(({ mean }) => mean))[0] < 0 ? -Infinity : 0;
  return numberAxis(
    label,
    numbers.map((number) => number && Math.max(number, floor)),
  );
}

/**
 * The stretches of indices at which there are numbers.
 * @param {Numbers} numbers
 */
function stretches(numbers) {
  /** @type {number[][]} */
  const found = [[]];
  numbers.forEach((number, index) => (number === null ? found.push([]) : found[found.length - 1].push(index)));
  return found.filter((stretch) => stretch.length > 0);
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
 * Dots at the means, each with its tooltip. A `size` of 0 leaves only those.
 * @param {Chart} chart
 * @param {Series} series
 */
export function drawDots(chart, series, size = 6, opacity = 1) {
  const { at, estimates, color, describe } = series;
  const there = stretches(estimates.mean).flat();
  const d = there.map((index) => `M${pixel(chart, series, estimates.mean, index)}h0`).join("");
  if (size) chart.add("path", { class: "dots", d, stroke: color, "stroke-width": size, "stroke-opacity": opacity });
  for (const index of there) {
    chart.spots.push({ x: chart.x(at[index]), y: chart.y(estimates.mean[index] ?? 0), lines: () => describe(index) });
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
  const d = stretches(low).flat().map(whisker).join("");
  chart.add("path", { class: "whiskers", d, stroke: series.color, "stroke-opacity": opacity });
}

/**
 * A line through the means, in a band between the ends of their intervals.
 * @param {Chart} chart
 * @param {Series} series
 */
export function drawLine(chart, series, opacity = 0.18) {
  const { mean, low, high } = series.estimates;
  const along = (/** @type {Numbers} */ numbers, /** @type {number[]} */ stretch) =>
    stretch.map((index) => pixel(chart, series, numbers, index)).join("L");
  const band = stretches(low).map((stretch) => `M${along(low, stretch)}L${along(high, stretch.toReversed())}Z`);
  chart.add("path", { class: "band", d: band.join(""), fill: series.color, "fill-opacity": opacity });
  const d = stretches(mean).map((stretch) => `M${along(mean, stretch)}h0`);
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
    // What is rare must still be seen.
    const top = Math.min(chart.y(height), chart.y(0) - 1.5);
    if (height === 0) return "";
    for (let y = top; y < chart.y(0); y += 20)
      chart.spots.push({ x: (left + right) / 2, y, lines: () => describe(index) });
    return `M${left} ${chart.y(0)}V${top}H${right}V${chart.y(0)}Z`;
  };
  chart.add("path", { class: "bars", d: heights.map(bar).join(""), fill: color });
}

/**
 * A chart with a row for each label, and in it a dot and a whisker for each series.
 * @param {Named} title
 * @param {{xLabel: string, yLabel: string, labels: string[], reach: number[]}} axes `reach` must be on the x axis.
 * @param {Omit<Series, "at">[]} all
 */
export function rowChart(title, { xLabel, yLabel, labels, reach }, all) {
  const numbers = all.flatMap(({ estimates: { mean, low, high } }) => [...mean, ...low, ...high]);
  const height = Math.max(150, 54 + labels.length * (10 + 9 * all.length));
  const chart = new Chart(title, numberAxis(xLabel, [...numbers, ...reach]), listAxis(yLabel, labels.toReversed()), {
    height,
  });
  chart.add("path", { class: "zero", d: `M${chart.x(0)} ${chart.box.top}V${chart.box.bottom}` });
  all.forEach(({ estimates: { mean, low, high }, color, describe }, place) => {
    for (const row of stretches(mean).flat()) {
      const [x, y] = [chart.x(mean[row] ?? 0), chart.y(labels.length - 1 - row) + (place - (all.length - 1) / 2) * 9];
      const d = low[row] === null ? "" : `M${chart.x(low[row])} ${y}H${chart.x(high[row] ?? 0)}`;
      chart.add("path", { class: "line", d, stroke: color });
      chart.add("circle", { cx: x, cy: y, r: 3.6, fill: color });
      chart.spots.push({ x, y, lines: () => describe(row) });
    }
  });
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
    chart.spots.push({ x: (left + right) / 2, y: (top + bottom) / 2, lines: describe });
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
  return chart.figure;
}
