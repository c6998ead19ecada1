// The page's copy of the downsampled statistics of each step. `src/viewer/history.rs` sends the updates.

/** @import { Frame, Row } from "./protocol.js" */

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
