// What a mouse, a pen or fingers mean on the canvas.

/** @import { Point } from "./camera.js" */

/**
 * Points are in the canvas's own pixels.
 * @typedef {object} Target
 * @property {boolean} infects Whether a plain drag strokes the grid. Otherwise it moves it.
 * @property {(from: Point, to: Point) => void} stroke
 * @property {(by: Point) => void} move
 * @property {(factor: number, fixed: Point) => void} zoomBy
 */

/** A finger strokes nothing until it has gone this far or is lifted, as a second may follow to pinch. */
const TOUCH_SLOP = 10;
const PIXELS_A_LINE = 30;

/** @type {(a: Point, b: Point) => number} */
export const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Target} target
 */
export function followGestures(canvas, target) {
  /** @type {Map<number, Point>} Where each pointer that is down last had an effect. */
  const pointers = new Map();
  /** @type {"moving" | "stroking" | "undecided"} */
  let gesture = "moving";
  /** @param {MouseEvent} event */
  const place = ({ clientX, clientY }) => {
    const { left, top } = canvas.getBoundingClientRect();
    return { x: (clientX - left) * devicePixelRatio, y: (clientY - top) * devicePixelRatio };
  };

  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, place(event));
    const strokes = target.infects && event.button === 0 && !event.shiftKey && pointers.size === 1;
    gesture = !strokes ? "moving" : event.pointerType === "touch" ? "undecided" : "stroking";
    if (gesture === "stroking") target.stroke(place(event), place(event));
  });

  canvas.addEventListener("pointermove", (event) => {
    const [from, to] = [pointers.get(event.pointerId), place(event)];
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
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : PIXELS_A_LINE);
    // A pinch on a touchpad comes as small turns of the wheel, with Ctrl.
    target.zoomBy(Math.exp(-pixels / (event.ctrlKey ? 100 : 400)), place(event));
  };
  canvas.addEventListener("wheel", onWheel, { passive: false });
}
