// The summary table, with a row for each point. Any column can sort it.

import { data, indices } from "./data.js";
import { button, controls, html, menu, note, panel, section } from "./dom.js";
import { brief, counted, intervalText } from "./format.js";
import { settingsOf, shownOutputs, thinningNote, valueAt, varyingOutputs, whyNoValue } from "./slices.js";

/** @import { Child } from "./dom.js" */
/** @typedef {{name: string, kind: string, key: (row: number) => number | null, cell: (row: number) => Child[]}} TableColumn */

const FIRST_ROWS = 20;
/** As many as fit across a sheet of paper, beside the settings. */
const OUTPUTS_PER_SHEET = 4;
const [PHONE, PRINT] = [matchMedia("screen and (max-width: 800px)"), matchMedia("print")];
let isPrinting = false;

/** @returns {TableColumn[]} */
function tableColumns() {
  const { numbers, levels, replicas, converged, outputs } = data.points;
  /** @type {(name: string, keys: number[], text: (row: number) => string) => TableColumn} */
  const plain = (name, keys, text) => ({ name, kind: "given", key: (row) => keys[row], cell: (row) => [text(row)] });
  const ofOutput = (/** @type {number} */ output) => ({
    name: data.outputs[output].name,
    kind: "output",
    key: (/** @type {number} */ row) => outputs[output].mean[row],
    cell: (/** @type {number} */ row) => [
      brief(outputs[output].mean[row]),
      html("small", {}, outputs[output].mean[row] === null ? whyNoValue([row]) : intervalText(outputs[output], row)),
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

/**
 * One column for the point and all its settings, where there is no room for a column each.
 * @returns {TableColumn}
 */
function settingsColumn() {
  const { numbers, replicas, converged } = data.points;
  const runs = (/** @type {number} */ row) =>
    counted(replicas[row], "run") + (converged?.[row] === false ? ", not converged" : "");
  const cell = (/** @type {number} */ row) => [
    settingsOf(row).join(", "),
    html("small", {}, `point ${numbers[row]}, ${runs(row)}`),
  ];
  return { name: "point", kind: "given settings", key: (row) => numbers[row], cell };
}

export function tableSection() {
  const count = data.points.numbers.length;
  if (data.experiment.points < 2) return null;
  let [sortedBy, direction, hasAll, onPhone] = ["point", 1, count <= 2 * FIRST_ROWS, 0];

  /** @type {(columns: TableColumn[], rows: number[]) => HTMLElement} */
  const tableOf = (columns, rows) => {
    const heading = (/** @type {TableColumn} */ { name, kind }) => {
      const order = name !== sortedBy ? "none" : direction > 0 ? "ascending" : "descending";
      const sort = () => {
        [sortedBy, direction] = [name, name === sortedBy ? -direction : 1];
      };
      return html("th", { scope: "col", class: kind, "aria-sort": order }, isPrinting ? name : button(name, {}, sort));
    };
    const line = (/** @type {number} */ row) =>
      html("tr", {}, ...columns.map(({ kind, cell }) => html("td", { class: kind }, ...cell(row))));
    const head = html("thead", {}, html("tr", {}, ...columns.map(heading)));
    return html("table", {}, head, html("tbody", {}, ...rows.map(line)));
  };

  /** @type {(columns: TableColumn[], rows: number[]) => Child[]} */
  const layOut = (columns, rows) => {
    const outputs = columns.filter(({ kind }) => kind === "output");
    if (isPrinting) {
      const shown = outputs.filter(({ name }) => shownOutputs().some((output) => data.outputs[output].name === name));
      const starts = indices({ length: Math.max(1, shown.length) }).filter((at) => at % OUTPUTS_PER_SHEET === 0);
      return starts.map((at) => tableOf([settingsColumn(), ...shown.slice(at, at + OUTPUTS_PER_SHEET)], rows));
    }
    const names = outputs.map(({ name }) => name);
    const table = tableOf(PHONE.matches ? [settingsColumn(), ...outputs.slice(onPhone, onPhone + 1)] : columns, rows);
    return [
      PHONE.matches && controls(menu("Output", names, onPhone, (output) => (onPhone = output))),
      html("div", { class: "scroll", tabindex: 0 }, table),
    ];
  };

  const table = panel(() => {
    const columns = tableColumns();
    const { key } = columns.find(({ name }) => name === sortedBy) ?? columns[0];
    // Points without a value come last either way.
    const rows = indices(data.points.numbers).sort(
      (one, other) =>
        Number(key(one) === null) - Number(key(other) === null) || direction * ((key(one) ?? 0) - (key(other) ?? 0)),
    );
    const showAll = button("Show all", { class: "link" }, () => (hasAll = true));
    return [
      ...layOut(columns, rows.slice(0, hasAll ? count : FIRST_ROWS)),
      !hasAll && html("p", { class: "note" }, `The first ${FIRST_ROWS} of ${brief(count)} rows. `, showAll),
    ];
  });
  const redrawFor = (/** @type {boolean} */ printing) => {
    isPrinting = printing;
    table.dispatchEvent(new Event("change"));
  };
  for (const event of ["beforeprint", "afterprint"]) addEventListener(event, () => redrawFor(event === "beforeprint"));
  for (const query of [PHONE, PRINT]) query.addEventListener("change", () => redrawFor(PRINT.matches));
  const method = note(
    "Means, with their 95 % intervals below. Choose a heading to sort by it.",
    thinningNote(count, "the table has"),
    "`summary.parquet` has every point, with standard deviations and quantiles.",
  );
  return section("table", "Summary table", method, table);
}
