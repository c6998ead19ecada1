// The numbers around the grid. They are the library's own columns.

/** @import { Accepted, Column, Frame } from "./protocol.js" */
import { byId, compact, grouped, make, write } from "./dom.js";

const NONE = "–";
/** The first of these columns that a model has is its deaths. The others are what a file's own model may call them. */
const DEATHS = ["deaths", "final_dead", "total_deaths"];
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
function put(element, value, format) {
  write(element, typeof value === "number" ? format(value) : NONE);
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
    const candidates = DEATHS.map((name) => run_columns.findIndex((column) => column.name === name));
    this.#deaths = candidates.find((column) => column >= 0) ?? -1;
    explain("deaths", run_columns[this.#deaths]?.meaning ?? "No one dies in this model.");
    for (const name of ["active", ...Object.keys(INDICATORS)]) explain(name, step_columns[this.#column(name)].meaning);

    const entries = run_columns.flatMap(({ name, meaning, kind }, column) => {
      // These stand elsewhere on the page.
      if (/^(final_|(steps|extinct|deaths)$)/.test(name) || kind === "Text") return [];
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
    const fitting = (count) => (NARROW.matches && count >= 1e6 ? compact(count) : grouped(count));
    put(byId("round"), step, fitting);
    put(byId("active"), step_row[this.#column("active")], fitting);
    put(byId("deaths"), run_row[this.#deaths], fitting);
    for (const [name, format] of Object.entries(INDICATORS)) put(byId(name), step_row[this.#column(name)], format);
    for (const { element, column, format } of this.#totals) put(element, run_row[column], format);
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
function explain(id, meaning) {
  byId(id).parentElement?.setAttribute("title", meaning.replaceAll("`", ""));
}
