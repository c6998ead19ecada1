// Turns mouse, pen and touch events on the canvas into brush strokes, panning and zooming.

/** @import { Point } from "./camera.js" */

/**
 * Points are in the canvas's own pixels.
 * @typedef {object} Target
 * @property {boolean} infects Whether a plain drag is a brush stroke. Otherwise it pans the grid.
 * @property {(from: Point, to: Point) => void} stroke
 * @property {(by: Point) => void} move
 * @property {(factor: number, fixed: Point) => void} zoomBy
 */

/** A touch becomes a stroke only once it has moved this far or ended, since a second finger may start a pinch. */
const TOUCH_SLOP = 10;
const PIXELS_PER_LINE = 30;

/** @type {(a: Point, b: Point) => number} */
export const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Target} target
 */
export function bindGestures(canvas, target) {
  /** @type {Map<number, Point>} Where each pointer that is down last had an effect. */
  const pointers = new Map();
  /** @type {"moving" | "stroking" | "undecided"} */
  let gesture = "moving";
  /** @param {MouseEvent} event */
  const positionOf = ({ clientX, clientY }) => {
    const { left, top } = canvas.getBoundingClientRect();
    return { x: (clientX - left) * devicePixelRatio, y: (clientY - top) * devicePixelRatio };
  };

  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, positionOf(event));
    const strokes = target.infects && event.button === 0 && !event.shiftKey && pointers.size === 1;
    gesture = !strokes ? "moving" : event.pointerType === "touch" ? "undecided" : "stroking";
    if (gesture === "stroking") target.stroke(positionOf(event), positionOf(event));
  });

  canvas.addEventListener("pointermove", (event) => {
    const [from, to] = [pointers.get(event.pointerId), positionOf(event)];
    if (!from || (gesture === "undecided" && distance(from, to) < TOUCH_SLOP * devicePixelRatio)) return;
    pointers.set(event.pointerId, to);
    if (gesture !== "moving") {
      gesture = "stroking";
      target.stroke(from, to);
      return;
    }
    const other = [...pointers.values()].find((point) => point !== to);
    // In a pinch, the cells under the finger that rests stay there, and those under this one follow it.
    const factor = other ? Math.max(1, distance(to, other)) / Math.max(1, distance(from, other)) : 1;
    const middle = other ? { x: (from.x + other.x) / 2, y: (from.y + other.y) / 2 } : from;
    if (other) target.zoomBy(factor, middle);
    target.move({ x: (to.x - from.x) / pointers.size, y: (to.y - from.y) / pointers.size });
  });

  canvas.addEventListener("pointerup", (event) => {
    const tapped = pointers.get(event.pointerId);
    if (tapped && gesture === "undecided") target.stroke(tapped, tapped);
    pointers.delete(event.pointerId);
  });
  canvas.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));
  canvas.addEventListener("contextmenu", (event) => event.preventDefault());

  /** @param {WheelEvent} event */
  const onWheel = (event) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : PIXELS_PER_LINE);
    // A pinch on a touchpad arrives as small wheel events with the Ctrl key set.
    target.zoomBy(Math.exp(-pixels / (event.ctrlKey ? 100 : 400)), positionOf(event));
  };
  canvas.addEventListener("wheel", onWheel, { passive: false });
}
