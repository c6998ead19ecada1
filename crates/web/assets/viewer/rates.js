// Measures and shows frames per second and steps per second.

/** @import { Frame } from "./protocol.js" */
import { byId, compact, setText } from "./dom.js";

/** Rates are measured over this many milliseconds. */
const RATE_INTERVAL = 1000;

export class Rates {
  /** @type {{ time: number, step: number }[]} The latest frames of a run that is playing. */
  #recent = [];
  #shownAt = 0;

  clear() {
    for (const id of ["frames-a-second", "steps-a-second"]) setText(byId(id), "–");
  }

  /** @param {Frame} frame */
  record({ step, phase }) {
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
    setText(byId("frames-a-second"), rate(frames));
    setText(byId("steps-a-second"), rate(step - first.step));
  }
}
