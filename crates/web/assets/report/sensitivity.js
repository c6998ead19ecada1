// The section on Sobol sensitivity indices.

import { PALETTE } from "./colors.js";
import { data } from "./data.js";
import { controls, html, legend, menu, note, numberTable, panel, section } from "./dom.js";
import { brief, counted, withInterval } from "./format.js";
import { rowChart } from "./plots.js";
import { outputGallery } from "./slices.js";

const ORDERS = /** @type {const} */ ([
  { key: "first", name: "first order (s1)", color: PALETTE[0] },
  { key: "total", name: "total (st)", color: PALETTE[1] },
]);

export function sensitivitySection() {
  if (!data.sensitivity) return null;
  const { parameters, samples, count, combinations } = data.sensitivity;
  const labels = combinations.map(({ label }) => label);
  let chosen = 0;
  const indexChart = (/** @type {number} */ output) => {
    const own = combinations[chosen].outputs[output];
    const all = ORDERS.map(({ key, name, color }) => {
      const describe = (/** @type {number} */ row) => [`${name}: ${withInterval(own[key], row)}`, parameters[row]];
      return { estimates: own[key], color, describe };
    });
    const title = { name: data.outputs[output].name, meaning: `From ${own.samples} of ${counted(samples, "sample")}.` };
    const axes = { xLabel: "share of the variance", yLabel: "parameter", labels: parameters, mustInclude: [0, 1] };
    const whyEmpty = own.samples === 0 ? "No sample has a value at all of its points." : "The output does not vary.";
    const rows = parameters.map((name, row) => [name, ...ORDERS.map(({ key }) => withInterval(own[key], row))]);
    const numbers = numberTable(["parameter", ...ORDERS.map(({ name }) => name)], rows);
    return html("div", { class: "with-numbers" }, rowChart(title, axes, all, whyEmpty), numbers);
  };
  const charts = panel(() => [
    controls(menu("At", labels, chosen, (combination) => (chosen = combination))),
    legend("", [...ORDERS]),
    outputGallery(indexChart),
  ]);
  const method = note(
    "Sobol indices. The first order is the share of an output's variance that a parameter explains alone, and the total counts its interplay with the others too.",
    "Whiskers and brackets are 95 % intervals from a bootstrap over the samples.",
    combinations.length < count &&
      `Only the first ${combinations.length} of ${brief(count)} combinations are shown; \`sensitivity.parquet\` has all.`,
  );
  return section("sensitivity", "Sensitivity", method, charts);
}
