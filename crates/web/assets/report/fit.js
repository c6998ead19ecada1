// The sections of a calibration's report that follow time: the fit against the data, and the hidden states.

import { Chart, wide } from "./chart.js";
import { INK, PALETTE } from "./colors.js";
import { indices, withoutIntervals } from "./data.js";
import { gallery, html, legend, note, section } from "./dom.js";
import { brief, counted, withInterval } from "./format.js";
import { drawDots, drawLine, estimateAxis } from "./plots.js";
import { roundTicks } from "./scales.js";

/** @import { Bands, Calibration, Fit, Score } from "./data.js" */

const FIT_COLORS = { runs: PALETTE[0], fitted: INK, heldOut: PALETTE[1] };

/** @param {Pick<Bands, "steps" | "dates">} bands */
export function timeAxis({ steps, dates }) {
  const [from, to] = [steps[0], Math.max(steps[steps.length - 1], steps[0] + 1)];
  if (!dates) return { label: "step", from, to, ticks: roundTicks(from, to, true) };
  // A step is a day. Ticks mark months, weeks or days, depending on the span.
  const dateAt = (/** @type {number} */ day) =>
    new Date(Date.parse(dates[0]) + day * 86_400_000).toISOString().slice(0, 10);
  const days = indices({ length: to - from + 1 });
  const marked = days.filter((day) =>
    days.length > 120 ? dateAt(day).endsWith("-01") : days.length < 15 || day % 7 === 0,
  );
  // A date at the very end would reach beyond the chart.
  const fitting = marked.filter((day) => days.length < 15 || day < 0.96 * days.length);
  return { label: "date", from, to, ticks: fitting.map((day) => ({ at: from + day, text: dateAt(day) })) };
}

/**
 * @param {string} name
 * @param {Score | null} score
 */
function describeScore(name, score) {
  if (!score) return null;
  const { miss, inside, observations } = score;
  const coverage = `the band holds ${inside} of ${counted(observations, "count")}`;
  return html("p", {}, html("b", {}, name), `: the median misses by ${Math.round(100 * miss)} %, and ${coverage}.`);
}

/**
 * @param {Chart} chart
 * @param {Bands} bands
 * @param {(day: number) => string[]} details
 * @returns What a reader is told of each day.
 */
function drawBands(chart, { steps, dates, band, innerBand }, details) {
  const describe = (/** @type {number} */ day) => [
    `${dates ? `${dates[day]}, ` : ""}step ${steps[day]}`,
    ...details(day),
  ];
  const runs = { at: steps, estimates: band, color: FIT_COLORS.runs, describe };
  drawLine(chart, runs);
  if (innerBand) drawLine(chart, { ...runs, estimates: innerBand });
  drawDots(chart, runs, 0);
  return describe;
}

/**
 * @param {Fit} fit
 * @param {string | false} verdict
 */
function fitCard(fit, verdict) {
  const { name, matched, steps, observed, isHeldOut, band } = fit;
  const meaning = `Beside the model's \`${matched}\`, ${fit.innerBand ? "as it would be reported" : "times `scale`"}.`;
  const yAxis = estimateAxis(name, [band, withoutIntervals(observed)]);
  const chart = new Chart({ name, meaning }, timeAxis(fit), yAxis, wide());
  const describe = drawBands(chart, fit, (day) => [
    observed[day] === null
      ? "no count"
      : `${isHeldOut[day] ? "held-out" : "observed"} ${name}: ${brief(observed[day])}`,
    `model's ${matched}: ${withInterval(band, day)}`,
  ]);
  for (const [held, color] of [FIT_COLORS.fitted, FIT_COLORS.heldOut].entries()) {
    const estimates = withoutIntervals(observed.map((count, day) => (Number(isHeldOut[day]) === held ? count : null)));
    drawDots(chart, { at: steps, estimates, color, describe }, steps.length > 200 ? 3 : 5);
  }
  const entries = [
    { name: "model", color: FIT_COLORS.runs },
    { name: "fitted counts", color: FIT_COLORS.fitted },
    ...(isHeldOut.includes(true) ? [{ name: "held-out counts", color: FIT_COLORS.heldOut }] : []),
  ];
  const scores = [describeScore("Fitted", fit.fitted), describeScore("Held out", fit.heldOut)];
  const aside = html("aside", {}, verdict && html("p", { class: "verdict" }, verdict), legend("", entries), ...scores);
  return html("div", { class: "card beside" }, chart.figure, aside);
}

/** @param {Calibration} calibration */
export function fitSection({ fits, verdict }) {
  const thinned = fits.find(({ steps, days }) => steps.length < days);
  const method = note(
    fits[0].innerBand
      ? "The line is the median of what would be reported, noise included. The bands should hold 50 % and 90 % of the counts."
      : "The line is the median of the posterior's runs, and the band holds the middle 90 % of them.",
    thinned &&
      `Only ${brief(thinned.steps.length)} of the ${brief(thinned.days)} steps are drawn; \`fit.parquet\` has all.`,
  );
  return section("fit", "Fit to the data", method, ...fits.map((fit, place) => fitCard(fit, place === 0 && verdict)));
}

/** @param {Calibration} calibration */
export function statesSection({ states }) {
  const charts = states.map((state) => {
    const { name, band } = state;
    const chart = new Chart({ name, meaning: "" }, timeAxis(state), estimateAxis(name, [band]));
    drawBands(chart, state, (day) => [`${name}: ${withInterval(band, day)}`]);
    return chart.figure;
  });
  const method = note(
    "What the counts imply about things that were not counted: the median, and the middle 50 % and 90 %.",
    "After the last fitted day, the runs go on without data. `states.parquet` has every column.",
  );
  return section("states", "Hidden states", method, html("div", { class: "card" }, gallery(charts)));
}
