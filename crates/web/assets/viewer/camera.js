// Zoom and pan: converts between grid cells and canvas positions. Canvas lengths are in device pixels.

/** @import { GridWindow, Size } from "./protocol.js" */
/** @typedef {{ x: number, y: number }} Point */

/** Cells at least this many pixels wide get a whole-number width, and are large enough to show a shape. */
export const MIN_SHAPE_PIXELS = 5;
const MAX_CELL_PIXELS = 64;
const MARGIN = 8;
/** A zoomed-out window starts at a multiple of this many pixels, so that the picture does not shimmer while panning. */
const ALIGNMENT = 4;

export class Camera {
  /** @type {Size} */
  grid = { width: 1, height: 1 };
  /** @type {Size} */
  canvas = { width: 1, height: 1 };
  /** How many times larger cells are than when the whole grid fits. */
  #zoom = 1;
  /** @type {Point} The place on the grid, in cells, that is in the middle of the canvas. */
  #center = { x: 0, y: 0 };

  get #fitScale() {
    const [{ grid, canvas }, margin] = [this, 2 * MARGIN * devicePixelRatio];
    const [width, height] = [canvas.width, canvas.height].map((side) => Math.max(1, side - margin));
    return Math.min(width / grid.width, height / grid.height, MAX_CELL_PIXELS * devicePixelRatio);
  }

  /** The side of a cell, in pixels. */
  get scale() {
    const scale = this.#fitScale * this.#zoom;
    return scale >= MIN_SHAPE_PIXELS ? Math.floor(scale + 1e-9) : scale;
  }

  /** @returns {Point} The grid's top left corner. Along a side where the grid fits, it is centred. */
  get origin() {
    const { scale, canvas } = this;
    const { x, y } = this.#clampedCenter();
    return { x: Math.round(canvas.width / 2 - x * scale), y: Math.round(canvas.height / 2 - y * scale) };
  }

  /** @returns {GridWindow} The visible cells. `stride` is the number of cells along one side of a pixel. */
  get window() {
    const stride = Math.ceil(1 / this.scale);
    const [first, last] = [this.cellAt({ x: 0, y: 0 }), this.cellAt({ x: this.canvas.width, y: this.canvas.height })];
    const unit = stride > 1 ? ALIGNMENT * stride : 1;
    const [top, left] = [first.y, first.x].map((at) => Math.floor(Math.max(0, at) / unit) * unit);
    const rows = Math.min(this.grid.height, Math.ceil(last.y)) - top;
    return { top, left, rows, columns: Math.min(this.grid.width, Math.ceil(last.x)) - left, stride };
  }

  /**
   * The position on the grid, in fractional cells, under a point of the canvas.
   * @param {Point} point
   * @returns {Point}
   */
  cellAt({ x, y }) {
    const { origin, scale } = this;
    return { x: (x - origin.x) / scale, y: (y - origin.y) / scale };
  }

  fit() {
    this.#zoom = 1;
  }

  /**
   * @param {number} factor
   * @param {Point} fixed The point of the canvas that does not move.
   */
  zoomBy(factor, fixed) {
    const [center, before] = [this.#clampedCenter(), this.scale];
    this.#zoom = Math.max(1, Math.min(this.#zoom * factor, (MAX_CELL_PIXELS * devicePixelRatio) / this.#fitScale));
    const shift = 1 / before - 1 / this.scale;
    this.#center = {
      x: center.x + (fixed.x - this.canvas.width / 2) * shift,
      y: center.y + (fixed.y - this.canvas.height / 2) * shift,
    };
  }

  /** @param {Point} by */
  move(by) {
    const { x, y } = this.#clampedCenter();
    this.#center = { x: x - by.x / this.scale, y: y - by.y / this.scale };
  }

  /** @returns {Point} */
  #clampedCenter() {
    /** @type {(at: number, side: keyof Size) => number} */
    const bound = (at, side) => {
      const half = (this.canvas[side] / 2 - MARGIN * devicePixelRatio) / this.scale;
      return 2 * half >= this.grid[side] ? this.grid[side] / 2 : Math.max(half, Math.min(at, this.grid[side] - half));
    };
    return { x: bound(this.#center.x, "width"), y: bound(this.#center.y, "height") };
  }
}
