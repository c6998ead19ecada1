// The section that compares the scenarios of a posterior design over time.

import { Chart } from "./chart.js";
import { lineColor } from "./colors.js";
import { data } from "./data.js";
import { gallery, html, legend, note, section } from "./dom.js";
import { timeAxis } from "./fit.js";
import { brief, counted, withInterval } from "./format.js";
import { drawDots, drawLine, estimateAxis } from "./plots.js";

export function scenariosSection() {
  if (!data.scenarios?.lines.length) return null;
  const { count: scenarios, counts, lines } = data.scenarios;
  const colored = lines.map((line, place) => ({ ...line, color: lineColor(place, lines.length, false) }));
  const longest = lines.reduce((best, line) => ((line.steps.at(-1) ?? 0) > (best.steps.at(-1) ?? 0) ? line : best));
  const charts = counts.map((count, place) => {
    const yAxis = estimateAxis(
      count.name,
      lines.map(({ bands }) => bands[place]),
    );
    const chart = new Chart(count, timeAxis(longest), yAxis);
    for (const { name, runs, steps, dates, bands, color } of colored) {
      const describe = (/** @type {number} */ day) => [
        `${count.name}: ${withInterval(bands[place], day)}`,
        ...(name ? [name] : []),
        `${dates ? `${dates[day]}, ` : ""}step ${brief(steps[day])}, ${counted(runs, "run")}`,
      ];
      const series = { at: steps, estimates: bands[place], color, describe };
      drawLine(chart, series, 0.14);
      drawDots(chart, series, 0);
    }
    return chart.figure;
  });
  const method = note(
    "A line is the median over all samples of the posterior and their replicas, and its band holds the middle 90 %.",
    lines.length < scenarios && `Only ${lines.length} of the ${counted(scenarios, "scenario")} are drawn.`,
  );
  const card = html("div", { class: "card" }, scenarios > 1 && legend("", colored), gallery(charts));
  return section("scenarios", "Scenarios", method, card);
}
