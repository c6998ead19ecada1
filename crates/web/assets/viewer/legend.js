// What each colour or shape means, and how many are in each state. A state's entry switches its curve.

/** @import { Model, Row } from "./protocol.js" */
import { pens } from "./chart.js";
import { byId, grouped, make, toggle, write } from "./dom.js";

const SWATCH_PIXELS = 48;

export class Legend {
  /** @type {HTMLElement[]} By state. */
  #counts = [];
  /** @type {{ canvas: HTMLCanvasElement, look: number, color: string }[]} */
  #swatches = [];
  #shapesDrawn = -1;

  /**
   * @param {Model} model
   * @param {(state: number, show: boolean) => void} onSwitch
   */
  constructor(model, onSwitch) {
    const { states, legend } = model;
    /** @param {string} name */
    const swatch = (name) => {
      const look = legend.findIndex((look) => look.name === name);
      const canvas = make("canvas", { width: SWATCH_PIXELS, height: SWATCH_PIXELS, className: "swatch" });
      // Those who leave the grid have a curve but no look.
      if (look < 0) canvas.classList.add("absent");
      else this.#swatches.push({ canvas, look, color: legend[look].color });
      return [canvas, make("span", { className: "name" }, name)];
    };
    const entries = pens(model).map(({ stroke, dash }, state) => {
      const [pen, count] = [make("span", { className: "pen" }), make("span", { className: "count" })];
      pen.style.borderTop = `2px ${dash.length > 0 ? "dashed" : "solid"} ${stroke}`;
      this.#counts.push(count);
      const button = make("button", { ariaPressed: "true", title: "Show or hide this curve" });
      button.append(...swatch(states[state]), count, pen);
      toggle(button, (show) => onSwitch(state, show));
      return make("li", {}, button);
    });
    const ground = legend.filter(({ name }) => !states.includes(name));
    const others = ground.map(({ name }) => make("li", { className: "ground" }, ...swatch(name)));
    byId("legend").replaceChildren(...entries, ...others);
    this.drawSwatches([]);
  }

  /** @param {ImageBitmap[]} shapes None for the colour map. */
  drawSwatches(shapes) {
    if (shapes.length === this.#shapesDrawn) return;
    this.#shapesDrawn = shapes.length;
    for (const { canvas, look, color } of this.#swatches) {
      const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
      context.fillStyle = color;
      context.fillRect(0, 0, SWATCH_PIXELS, SWATCH_PIXELS);
      if (shapes[look]) context.drawImage(shapes[look], 0, 0, SWATCH_PIXELS, SWATCH_PIXELS);
    }
  }

  /** @param {Row} row */
  showCounts(row) {
    this.#counts.forEach((count, state) => write(count, grouped(row[state] ?? 0)));
  }
}
