// The numbers around the grid. All but the two rates are the library's own columns.

/** @import { Accepted, Column, Frame, Row } from "./protocol.js" */
import { byId, compact, grouped, make, write } from "./dom.js";

const NONE = "–";
/** The first of these columns that a model has is its deaths. The others are what a file's own model may call them. */
const DEATHS = ["deaths", "final_dead", "total_deaths"];
/** Rates are measured over this many milliseconds. */
const RATE_INTERVAL = 1000;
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

/** Frames drawn and steps made, each a second. */
export class Rates {
  /** @type {{ time: number, step: number }[]} The latest frames of a run that is playing. */
  #recent = [];
  #shownAt = 0;

  /** @param {Frame} frame */
  note({ step, phase }) {
    const time = performance.now();
    if (phase !== "playing" || step < (this.#recent.at(-1)?.step ?? 0)) this.#recent = [];
    this.#recent.push({ time, step });
    while (this.#recent.length > 2 && time - this.#recent[1].time >= RATE_INTERVAL) this.#recent.shift();
    const [first, frames] = [this.#recent[0], this.#recent.length - 1];
    if (phase !== "playing") this.#recent = [];
    // Digits that change with every frame cannot be read.
    else if (time - this.#shownAt < RATE_INTERVAL / 4 || step === first.step) return;
    this.#shownAt = time;
    /** @param {number} count */
    const rate = (count) => {
      const rate = count && (1000 * count) / (time - first.time);
      return compact(rate < 10 ? Number(rate.toFixed(1)) : Math.round(rate));
    };
    write(byId("frames-a-second"), rate(frames));
    write(byId("steps-a-second"), rate(step - first.step));
  }
}

/** The rows of the steps so far, as the server thins them. */
export class History {
  /** @type {Row[]} */
  #kept = [];
  /** @type {number[]} */
  steps = [];
  /** @type {Row[]} */
  rows = [];

  /** @param {Frame} frame */
  add({ curves, step, step_row }) {
    this.#kept = this.#kept.slice(0, curves.kept).concat(curves.rows);
    this.rows = step % curves.every === 0 ? this.#kept : [...this.#kept, step_row];
    this.steps = this.rows.map((_, index) => Math.min(step, index * curves.every));
  }
}
