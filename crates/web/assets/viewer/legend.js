// The legend: each state's colour or shape, and its count. Clicking a state shows or hides its curve.

/** @import { Model, Row } from "./protocol.js" */
import { lineStyles } from "./chart.js";
import { byId, grouped, make, toggle, setText } from "./dom.js";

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
      // A state whose people leave the grid has a curve, but no colour on the grid.
      if (look < 0) canvas.classList.add("absent");
      else this.#swatches.push({ canvas, look, color: legend[look].color });
      return [canvas, make("span", { className: "name" }, name)];
    };
    const entries = lineStyles(model).map(({ stroke, dash }, state) => {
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
    if (model.shade) others.push(make("li", { className: "ground" }, `darker: less ${model.shade}`));
    byId("legend").replaceChildren(...entries, ...others);
    this.drawSwatches([]);
  }

  /** @param {ImageBitmap[]} shapes Empty in the colormap style. */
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
    this.#counts.forEach((count, state) => setText(count, grouped(row[state] ?? 0)));
  }
}
