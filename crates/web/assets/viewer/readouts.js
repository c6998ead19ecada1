// The statistics shown around the grid. Each is a column of the model's step or run outputs.

/** @import { Accepted, Column, Frame } from "./protocol.js" */
import { byId, compact, grouped, make, setText } from "./dom.js";

const NONE = "–";
const NARROW = matchMedia("(width < 720px)");

/** @type {Record<string, (value: number) => string>} */
const INDICATORS = {
  growth: (share) => `${share > 0 ? "+" : share < 0 ? "−" : ""}${percent(Math.abs(share))}`,
  stability: percent,
  entropy: (bits) => `${bits.toFixed(2)} bits`,
  equilibrium: yesOrNo,
};

/** @param {number} share */
function percent(share) {
  return `${share >= 10 ? compact(100 * share) : (100 * share).toFixed(1)}%`;
}

/** @param {number} flag */
function yesOrNo(flag) {
  return flag ? "yes" : "no";
}

/**
 * @param {Element} element
 * @param {number | null | undefined} value
 * @param {(value: number) => string} format
 */
function showNumber(element, value, format) {
  setText(element, typeof value === "number" ? format(value) : NONE);
}

export class Readouts {
  /** @type {Column[]} */
  #stepColumns;
  /** @type {number} */
  #deaths;
  /** @type {{ element: HTMLElement, column: number, format: (value: number) => string }[]} */
  #totals = [];

  /** @param {Accepted} accepted */
  constructor({ step_columns, run_columns }) {
    this.#stepColumns = step_columns;
    this.#deaths = run_columns.findIndex(({ role }) => role === "Deaths");
    setTooltip("deaths", run_columns[this.#deaths]?.meaning ?? "No one dies in this model.");
    for (const name of ["active", ...Object.keys(INDICATORS)])
      setTooltip(name, step_columns[this.#column(name)].meaning);

    const entries = run_columns.flatMap(({ name, meaning, kind }, column) => {
      // Skip columns that appear elsewhere on the page. The total of a custom model's rule is always listed.
      const isInHeader = column === this.#deaths && !name.startsWith("total_");
      if (isInHeader || /^(final_|(steps|extinct)$)/.test(name) || kind === "Text") return [];
      const format = { Bool: yesOrNo, Int: grouped, Real: (/** @type {number} */ real) => real.toPrecision(3) }[kind];
      const element = make("dd");
      this.#totals.push({ element, column, format });
      return [make("div", { title: meaning.replaceAll("`", "") }, make("dt", {}, name), element)];
    });
    byId("totals").replaceChildren(...entries);
  }

  /** @param {Frame} frame */
  show({ step, step_row, run_row }) {
    /** @param {number} count */
    const formatCount = (count) => (NARROW.matches && count >= 1e6 ? compact(count) : grouped(count));
    showNumber(byId("round"), step, formatCount);
    showNumber(byId("active"), step_row[this.#column("active")], formatCount);
    showNumber(byId("deaths"), run_row[this.#deaths], formatCount);
    for (const [name, format] of Object.entries(INDICATORS))
      showNumber(byId(name), step_row[this.#column(name)], format);
    for (const { element, column, format } of this.#totals) showNumber(element, run_row[column], format);
  }

  /** @param {string} name */
  #column(name) {
    return this.#stepColumns.findIndex((column) => column.name === name);
  }
}

/**
 * @param {string} id
 * @param {string} meaning
 */
function setTooltip(id, meaning) {
  byId(id).parentElement?.setAttribute("title", meaning.replaceAll("`", ""));
}
