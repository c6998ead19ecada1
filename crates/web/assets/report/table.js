// The summary table, with a row for each point. Any column can sort it.

import { data, indices } from "./data.js";
import { button, html, note, panel, section } from "./dom.js";
import { brief, intervalText } from "./format.js";
import { shownOutputs, thinningNote, valueAt, varyingOutputs } from "./slices.js";

/** @import { Child } from "./dom.js" */
/** @typedef {{name: string, kind: string, key: (row: number) => number | null, cell: (row: number) => Child[]}} TableColumn */

const FIRST_ROWS = 20;

/** @returns {TableColumn[]} */
function tableColumns() {
  const { numbers, levels, replicas, converged, outputs } = data.points;
  /** @type {(name: string, keys: number[], text: (row: number) => string) => TableColumn} */
  const plain = (name, keys, text) => ({ name, kind: "given", key: (row) => keys[row], cell: (row) => [text(row)] });
  const shown = shownOutputs();
  const ofOutput = (/** @type {number} */ output) => ({
    name: data.outputs[output].name,
    kind: shown.includes(output) ? "output" : "output further",
    key: (/** @type {number} */ row) => outputs[output].mean[row],
    cell: (/** @type {number} */ row) => [
      brief(outputs[output].mean[row]),
      html("small", {}, intervalText(outputs[output], row)),
    ],
  });
  return [
    plain("point", numbers, (row) => String(numbers[row])),
    ...data.parameters.map(({ name }, at) => plain(name, levels[at], (row) => valueAt(at, row))),
    plain("runs", replicas, (row) => brief(replicas[row])),
    ...(converged ? [plain("converged", converged.map(Number), (row) => (converged[row] ? "yes" : "no"))] : []),
    ...varyingOutputs().map(ofOutput),
  ];
}

export function tableSection() {
  const count = data.points.numbers.length;
  if (data.experiment.points < 2) return null;
  let [sortedBy, direction, hasAll] = [0, 1, count <= 2 * FIRST_ROWS];
  const table = panel(() => {
    const columns = tableColumns();
    const { key } = columns[sortedBy];
    // Points without a value come last either way.
    const rows = indices(data.points.numbers).sort(
      (one, other) =>
        Number(key(one) === null) - Number(key(other) === null) || direction * ((key(one) ?? 0) - (key(other) ?? 0)),
    );
    const heading = (/** @type {TableColumn} */ { name, kind }, /** @type {number} */ place) => {
      const order = place !== sortedBy ? "none" : direction > 0 ? "ascending" : "descending";
      const sort = () => {
        [sortedBy, direction] = [place, place === sortedBy ? -direction : 1];
      };
      return html("th", { scope: "col", class: kind, "aria-sort": order }, button(name, {}, sort));
    };
    const line = (/** @type {number} */ row) =>
      html("tr", {}, ...columns.map(({ kind, cell }) => html("td", { class: kind }, ...cell(row))));
    const body = html("tbody", {}, ...rows.slice(0, hasAll ? count : FIRST_ROWS).map(line));
    const head = html("thead", {}, html("tr", {}, ...columns.map(heading)));
    const showAll = button("Show all", { class: "link" }, () => (hasAll = true));
    return [
      html("div", { class: "scroll", tabindex: 0 }, html("table", {}, head, body)),
      !hasAll && html("p", { class: "note" }, `The first ${FIRST_ROWS} of ${brief(count)} rows. `, showAll),
    ];
  });
  const method = note(
    "Means, with their 95 % intervals below. Choose a heading to sort by it.",
    thinningNote(count, "the table has"),
    "`summary.parquet` has every point, with standard deviations and quantiles.",
  );
  return section("table", "Summary table", method, table);
}
