// From indices into the legend to pixels, in either style.

/** @import { Camera } from "./camera.js" */
/** @import { Frame, Model } from "./protocol.js" */
import { LEAST_TILE } from "./camera.js";
import { channelsOf } from "./protocol.js";

/** Cells of at least this many pixels get lines between them. */
const LEAST_RULED = 14;

/**
 * @param {number} width
 * @param {number} height
 */
function scratchContext(width, height) {
  const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
  return /** @type {OffscreenCanvasRenderingContext2D} */ (context);
}

export class Painter {
  /** @type {ImageBitmap[]} The fancy shape of each look, as the library draws it. Empty until they are decoded. */
  shapes = [];
  /** @type {Uint32Array} */
  #colors;
  /** @type {Uint32Array[]} The shapes' pixels at the latest scale. */
  #tiles = [];
  #sheet = scratchContext(1, 1);
  #image = new ImageData(1, 1);

  /** @param {Model} model */
  constructor({ legend, bytes }) {
    const channels = legend.flatMap(({ color }) => [...channelsOf(color), 255]);
    this.#colors = new Uint32Array(new Uint8Array(channels).buffer);
    this.loaded = createImageBitmap(new Blob([bytes], { type: "image/png" })).then(async (strip) => {
      const side = strip.height;
      this.shapes = await Promise.all(legend.map((_, look) => createImageBitmap(strip, look * side, 0, side, side)));
    });
  }

  /**
   * Draws a frame where the camera now has its cells, even if it was made for another zoom.
   * @param {CanvasRenderingContext2D} context
   * @param {Frame} frame
   * @param {Camera} camera
   * @param {boolean} fancy
   */
  paint(context, frame, camera, fancy) {
    const { origin, scale, grid, canvas } = camera;
    context.clearRect(0, 0, canvas.width, canvas.height);
    context.fillStyle = "#aab3bf";
    context.fillRect(
      origin.x - 1,
      origin.y - 1,
      Math.round(grid.width * scale) + 2,
      Math.round(grid.height * scale) + 2,
    );
    if (frame.bytes.length === 0) return;
    if (fancy && scale >= LEAST_TILE && frame.window.stride === 1 && this.shapes.length > 0) {
      this.#paintShapes(context, frame, camera);
    } else {
      this.#paintColors(context, frame, camera);
      if (scale >= LEAST_RULED * devicePixelRatio) rule(context, camera);
    }
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Frame} frame
   * @param {Camera} camera
   */
  #paintColors(context, { window: { top, left, rows, columns, stride }, bytes }, { origin, scale }) {
    const [pixels, colors] = [this.#pixels(Math.ceil(columns / stride), Math.ceil(rows / stride)), this.#colors];
    for (let at = 0; at < pixels.length; at++) pixels[at] = colors[bytes[at]];
    this.#sheet.putImageData(this.#image, 0, 0);
    context.imageSmoothingEnabled = false;
    const [x, y, width, height] = [left, top, columns, rows].map((cells) => Math.round(cells * scale));
    context.drawImage(
      this.#sheet.canvas,
      0,
      0,
      columns / stride,
      rows / stride,
      origin.x + x,
      origin.y + y,
      width,
      height,
    );
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Frame} frame
   * @param {Camera} camera
   */
  #paintShapes(context, { window: sent, bytes }, { origin, scale, window: seen }) {
    const [top, left] = [Math.max(sent.top, seen.top), Math.max(sent.left, seen.left)];
    const rows = Math.min(sent.top + sent.rows, seen.top + seen.rows) - top;
    const columns = Math.min(sent.left + sent.columns, seen.left + seen.columns) - left;
    if (rows <= 0 || columns <= 0) return;
    const [pixels, tiles] = [this.#pixels(columns * scale, rows * scale), this.#tilesOf(scale)];
    for (let y = 0, at = 0; y < rows * scale; y++) {
      const first = (top - sent.top + Math.floor(y / scale)) * sent.columns + left - sent.left;
      const line = (y % scale) * scale;
      for (let column = 0; column < columns; column++) {
        const tile = tiles[bytes[first + column]];
        for (let x = 0; x < scale; x++) pixels[at++] = tile[line + x];
      }
    }
    context.putImageData(this.#image, origin.x + left * scale, origin.y + top * scale);
  }

  /**
   * Gives the image this size, and returns its pixels.
   * @param {number} width
   * @param {number} height
   */
  #pixels(width, height) {
    if (this.#image.width !== width || this.#image.height !== height) {
      this.#image = new ImageData(width, height);
      Object.assign(this.#sheet.canvas, { width, height });
    }
    return new Uint32Array(this.#image.data.buffer);
  }

  /** @param {number} side */
  #tilesOf(side) {
    if (this.#tiles[0]?.length !== side * side) {
      const context = scratchContext(side, side);
      context.imageSmoothingQuality = "high";
      this.#tiles = this.shapes.map((shape) => {
        context.drawImage(shape, 0, 0, side, side);
        return new Uint32Array(context.getImageData(0, 0, side, side).data.buffer);
      });
    }
    return this.#tiles;
  }
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Camera} camera
 */
function rule(context, { origin, scale, window: { top, left, rows, columns } }) {
  const [x, y] = [origin.x + left * scale, origin.y + top * scale];
  context.fillStyle = "#1c253014";
  for (let row = 1; row < rows; row++) context.fillRect(x, y + row * scale, columns * scale, 1);
  for (let column = 1; column < columns; column++) context.fillRect(x + column * scale, y, 1, rows * scale);
}
