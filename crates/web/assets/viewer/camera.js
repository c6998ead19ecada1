// Which part of the grid is where on the canvas. Lengths on the canvas are in the device's pixels.

/** @import { GridWindow, Size } from "./protocol.js" */
/** @typedef {{ x: number, y: number }} Point */

/** From this size on, cells are a whole number of pixels wide, and have room for a shape. */
export const LEAST_TILE = 5;
const LARGEST_CELL = 64;
const MARGIN = 8;
/** Windows start at a multiple of this many of their pixels, so that a picture does not shimmer as it moves. */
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

  get #fitting() {
    const [{ grid, canvas }, margin] = [this, 2 * MARGIN * devicePixelRatio];
    const fits = Math.min(
      Math.max(1, canvas.width - margin) / grid.width,
      Math.max(1, canvas.height - margin) / grid.height,
    );
    return Math.min(fits, LARGEST_CELL * devicePixelRatio);
  }

  /** The side of a cell. */
  get scale() {
    const scale = this.#fitting * this.#zoom;
    return scale >= LEAST_TILE ? Math.floor(scale + 1e-9) : scale;
  }

  /** @returns {Point} The grid's top left corner. Along a side where the grid fits, it is centred. */
  get origin() {
    const { scale, canvas } = this;
    const { x, y } = this.#boundedCenter();
    return { x: Math.round(canvas.width / 2 - x * scale), y: Math.round(canvas.height / 2 - y * scale) };
  }

  /** @returns {GridWindow} The cells in sight, and how many of them lie along a pixel. */
  get window() {
    const stride = Math.ceil(1 / this.scale);
    const [first, last] = [this.cellAt({ x: 0, y: 0 }), this.cellAt({ x: this.canvas.width, y: this.canvas.height })];
    const unit = stride > 1 ? ALIGNMENT * stride : 1;
    const [top, left] = [first.y, first.x].map((at) => Math.floor(Math.max(0, at) / unit) * unit);
    const rows = Math.min(this.grid.height, Math.ceil(last.y)) - top;
    return { top, left, rows, columns: Math.min(this.grid.width, Math.ceil(last.x)) - left, stride };
  }

  /**
   * The place on the grid, in cells and their fractions, under a point of the canvas.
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
   * @param {Point} fixed The point of the canvas that stays over its cell.
   */
  zoomBy(factor, fixed) {
    const [center, before] = [this.#boundedCenter(), this.scale];
    this.#zoom = Math.max(1, Math.min(this.#zoom * factor, (LARGEST_CELL * devicePixelRatio) / this.#fitting));
    const shift = 1 / before - 1 / this.scale;
    this.#center = {
      x: center.x + (fixed.x - this.canvas.width / 2) * shift,
      y: center.y + (fixed.y - this.canvas.height / 2) * shift,
    };
  }

  /** @param {Point} by */
  move(by) {
    const { x, y } = this.#boundedCenter();
    this.#center = { x: x - by.x / this.scale, y: y - by.y / this.scale };
  }

  /** @returns {Point} */
  #boundedCenter() {
    /** @type {(at: number, side: keyof Size) => number} */
    const bound = (at, side) => {
      const half = (this.canvas[side] / 2 - MARGIN * devicePixelRatio) / this.scale;
      return 2 * half >= this.grid[side] ? this.grid[side] / 2 : Math.max(half, Math.min(at, this.grid[side] - half));
    };
    return { x: bound(this.#center.x, "width"), y: bound(this.#center.y, "height") };
  }
}
