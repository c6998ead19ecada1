// What a step reports beyond the columns of all models, such as mean health: each as a number and a small curve.

/** @import { Column, Row } from "./protocol.js" */
import { byId, grouped, make, setText } from "./dom.js";

const [WIDTH, HEIGHT] = [200, 40];

export class StepOutputs {
  /** @type {{ column: number, isCount: boolean, number: HTMLElement, canvas: HTMLCanvasElement }[]} */
  #outputs = [];

  /** @param {Column[]} columns */
  constructor(columns) {
    const first = columns.findIndex(({ name }) => name === "equilibrium") + 1;
    const entries = columns.flatMap(({ name, meaning, kind }, column) => {
      if (column < first || kind === "Text") return [];
      const [number, canvas] = [make("span"), make("canvas", { width: WIDTH, height: HEIGHT, role: "img" })];
      canvas.ariaLabel = `${name}, round by round`;
      this.#outputs.push({ column, isCount: kind !== "Real", number, canvas });
      return [
        make("div", { title: meaning.replaceAll("`", "") }, make("dt", {}, name), make("dd", {}, canvas, number)),
      ];
    });
    byId("step-outputs").replaceChildren(...entries);
    byId("step-heading").hidden = entries.length === 0;
  }

  /**
   * @param {number[]} steps
   * @param {Row[]} rows The last is the current step's.
   */
  show(steps, rows) {
    for (const { column, isCount, number, canvas } of this.#outputs) {
      const values = rows.map((row) => row[column]);
      const latest = values.at(-1) ?? null;
      setText(number, latest === null ? "–" : isCount ? grouped(latest) : latest.toPrecision(3));
      drawCurve(canvas, steps, values);
    }
  }
}

/**
 * The curve fills the canvas from its lowest value to its highest.
 * @param {HTMLCanvasElement} canvas
 * @param {number[]} steps
 * @param {Row} values
 */
function drawCurve(canvas, steps, values) {
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const known = values.filter((value) => value !== null);
  const [low, high, last] = [Math.min(...known), Math.max(...known), Math.max(10, steps.at(-1) ?? 0)];
  context.reset();
  Object.assign(context, { strokeStyle: "#0b63ad", lineWidth: 3, lineJoin: "round" });
  values.forEach((value, index) => {
    if (value === null) return;
    const [x, y] = [
      (WIDTH * steps[index]) / last,
      2 + (HEIGHT - 4) * (high > low ? (high - value) / (high - low) : 0.5),
    ];
    if (values[index - 1] === null) context.moveTo(x, y);
    else context.lineTo(x, y);
  });
  context.stroke();
  canvas.title = known.length > 0 ? `From ${Number(low.toPrecision(3))} to ${Number(high.toPrecision(3))}` : "";
}
