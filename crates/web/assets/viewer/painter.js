// Draws a frame, which holds a legend index for each pixel, in the colormap or the fancy style.

/** @import { Camera } from "./camera.js" */
/** @import { Frame, Model } from "./protocol.js" */
import { MIN_SHAPE_PIXELS } from "./camera.js";
import { parseColor } from "./protocol.js";

/** Cells of at least this many pixels get lines between them. */
const MIN_GRID_LINE_PIXELS = 14;

const WHITE = 0xffffffff;

/**
 * @param {number} color An opaque pixel.
 * @param {number} darkness From 0 to 255, at which a quarter of the brightness is left.
 */
function darkened(color, darkness) {
  const kept = 256 - ((3 * darkness) >> 2);
  return 0xff000000 | ((((color & 0xff00ff) * kept) >>> 8) & 0xff00ff) | ((((color & 0xff00) * kept) >>> 8) & 0xff00);
}

/**
 * @param {number} width
 * @param {number} height
 */
function scratchContext(width, height) {
  const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
  return /** @type {OffscreenCanvasRenderingContext2D} */ (context);
}

export class Painter {
  /** @type {ImageBitmap[]} The fancy shape of each legend entry, drawn by the server. Empty until they are decoded. */
  shapes = [];
  /** @type {Uint32Array} */
  #colors;
  /** @type {Uint32Array[]} The shapes' pixels at the current scale. */
  #sprites = [];
  #offscreen = scratchContext(1, 1);
  #image = new ImageData(1, 1);

  /** @param {Model} model */
  constructor({ legend, bytes }) {
    const channels = legend.flatMap(({ color }) => [...parseColor(color), 255]);
    this.#colors = new Uint32Array(new Uint8Array(channels).buffer);
    this.loaded = createImageBitmap(new Blob([bytes], { type: "image/png" })).then(async (strip) => {
      const side = strip.height;
      this.shapes = await Promise.all(legend.map((_, look) => createImageBitmap(strip, look * side, 0, side, side)));
    });
  }

  /**
   * Draws a frame at the camera's current position and zoom, even if the frame was made for another.
   * @param {CanvasRenderingContext2D} context
   * @param {Frame} frame
   * @param {Camera} camera
   * @param {boolean} fancy
   */
  paint(context, frame, camera, fancy) {
    const { origin, scale, grid, canvas } = camera;
    context.clearRect(0, 0, canvas.width, canvas.height);
    context.fillStyle = "#aab3bf";
    const [width, height] = [grid.width, grid.height].map((cells) => Math.round(cells * scale));
    context.fillRect(origin.x - 1, origin.y - 1, width + 2, height + 2);
    if (frame.bytes.length === 0) return;
    if (fancy && scale >= MIN_SHAPE_PIXELS && frame.window.stride === 1 && this.shapes.length > 0) {
      this.#paintShapes(context, frame, camera);
    } else {
      this.#paintColors(context, frame, camera);
      if (scale >= MIN_GRID_LINE_PIXELS * devicePixelRatio) drawGridLines(context, camera);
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
    const darkness = bytes.subarray(pixels.length);
    for (let at = 0; at < darkness.length; at++) if (darkness[at]) pixels[at] = darkened(pixels[at], darkness[at]);
    this.#offscreen.putImageData(this.#image, 0, 0);
    context.imageSmoothingEnabled = false;
    const [x, y, width, height] = [left, top, columns, rows].map((cells) => Math.round(cells * scale));
    const source = this.#offscreen.canvas;
    context.drawImage(source, 0, 0, columns / stride, rows / stride, origin.x + x, origin.y + y, width, height);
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
    const [pixels, sprites] = [this.#pixels(columns * scale, rows * scale), this.#spritesOfSize(scale)];
    const darkness = bytes.subarray(sent.rows * sent.columns);
    for (let y = 0, at = 0; y < rows * scale; y++) {
      const first = (top - sent.top + Math.floor(y / scale)) * sent.columns + left - sent.left;
      const line = (y % scale) * scale;
      for (let column = 0; column < columns; column++) {
        const sprite = sprites[bytes[first + column]];
        const dark = darkness[first + column];
        for (let x = 0; x < scale; x++) {
          const color = sprite[line + x];
          pixels[at++] = dark && color !== WHITE ? darkened(color, dark) : color;
        }
      }
    }
    context.putImageData(this.#image, origin.x + left * scale, origin.y + top * scale);
  }

  /**
   * Resizes the image buffer, and returns its pixels.
   * @param {number} width
   * @param {number} height
   */
  #pixels(width, height) {
    if (this.#image.width !== width || this.#image.height !== height) {
      this.#image = new ImageData(width, height);
      Object.assign(this.#offscreen.canvas, { width, height });
    }
    return new Uint32Array(this.#image.data.buffer);
  }

  /** @param {number} side */
  #spritesOfSize(side) {
    if (this.#sprites[0]?.length !== side * side) {
      const context = scratchContext(side, side);
      context.imageSmoothingQuality = "high";
      this.#sprites = this.shapes.map((shape) => {
        context.drawImage(shape, 0, 0, side, side);
        return new Uint32Array(context.getImageData(0, 0, side, side).data.buffer);
      });
    }
    return this.#sprites;
  }
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Camera} camera
 */
function drawGridLines(context, { origin, scale, window: { top, left, rows, columns } }) {
  const [x, y] = [origin.x + left * scale, origin.y + top * scale];
  context.fillStyle = "#1c253014";
  for (let row = 1; row < rows; row++) context.fillRect(x, y + row * scale, columns * scale, 1);
  for (let column = 1; column < columns; column++) context.fillRect(x + column * scale, y, 1, rows * scale);
}
