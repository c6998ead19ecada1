// The canvas and its tools: requests the visible cells, draws them, and turns brush strokes into infections.

/** @import { Point } from "./camera.js" */
/** @import { Frame, Request } from "./protocol.js" */
/** @import { Painter } from "./painter.js" */
import { Camera, MIN_SHAPE_PIXELS } from "./camera.js";
import { byId, grouped, toggle, setText } from "./dom.js";
import { distance, bindGestures } from "./gestures.js";

/** The brush's radius in CSS pixels, as its cursor shows it. When zoomed in, it covers only the cell under it. */
const BRUSH_RADIUS = 7;
/** The server's limit for one request. */
const MAX_BRUSH_CENTERS = 64;
const ZOOM_STEP = 1.6;

export class GridView {
  infects = true;
  fancy = false;
  #canvas = byId("grid", HTMLCanvasElement);
  #camera = new Camera();
  /** @type {{ frame: Frame, painter: Painter } | null} */
  #shown = null;
  #isStale = false;
  /** The window last requested from the server, as JSON. */
  #requestedWindow = "";
  #send;
  #onDraw;

  /**
   * @param {(request: Request) => void} send
   * @param {(hasShapes: boolean) => void} onDraw `hasShapes` is false in the fancy style too if cells are small.
   */
  constructor(send, onDraw) {
    this.#send = send;
    this.#onDraw = onDraw;
    bindGestures(this.#canvas, this);
    new ResizeObserver(() => this.#resize()).observe(this.#canvas);
    byId("zoom-in").onclick = () => this.zoomBy(ZOOM_STEP, this.middle);
    byId("zoom-out").onclick = () => this.zoomBy(1 / ZOOM_STEP, this.middle);
    byId("zoom-fit").onclick = () => this.zoomBy(0, this.middle);
    byId("tool-infect").onclick = () => this.#chooseTool(true);
    byId("tool-move").onclick = () => this.#chooseTool(false);
    toggle(byId("fancy"), (fancy) => {
      this.fancy = fancy;
      this.refresh();
    });
  }

  /** @returns {Point} */
  get middle() {
    return { x: this.#canvas.width / 2, y: this.#canvas.height / 2 };
  }

  /**
   * @param {Frame} frame
   * @param {Painter} painter
   */
  show(frame, painter) {
    const { grid } = this.#camera;
    if (grid.width !== frame.grid.width || grid.height !== frame.grid.height) {
      this.#camera.grid = frame.grid;
      this.#camera.fit();
    }
    // The server forgets the window when it changes the grid.
    if (frame.bytes.length === 0) this.#requestedWindow = "";
    this.#shown = { frame, painter };
    this.#draw();
  }

  /** Shows no grid, until the next frame. */
  clear() {
    this.#shown = null;
    this.#camera.fit();
    this.#canvas.getContext("2d")?.reset();
  }

  /** Schedules a redraw for the next animation frame. */
  refresh() {
    if (this.#isStale) return;
    this.#isStale = true;
    requestAnimationFrame(() => this.#isStale && this.#draw());
  }

  /**
   * @param {number} factor
   * @param {Point} fixed
   */
  zoomBy(factor, fixed) {
    this.#camera.zoomBy(factor, fixed);
    this.refresh();
  }

  /** @param {Point} by */
  move(by) {
    this.#camera.move(by);
    this.refresh();
  }

  /**
   * @param {Point} from
   * @param {Point} to
   */
  stroke(from, to) {
    const [start, end] = [this.#camera.cellAt(from), this.#camera.cellAt(to)];
    const radius = (BRUSH_RADIUS * devicePixelRatio) / this.#camera.scale;
    const gaps = Math.min(MAX_BRUSH_CENTERS - 1, Math.ceil(distance(start, end) / Math.max(0.5, radius / 2)));
    const centers = Array.from({ length: gaps + 1 }, (_, index) => {
      const along = gaps ? index / gaps : 0;
      const [y, x] = [start.y + (end.y - start.y) * along, start.x + (end.x - start.x) * along];
      return /** @type {[number, number]} */ ([Math.floor(y), Math.floor(x)]);
    });
    const { width, height } = this.#camera.grid;
    const inside = centers.filter(([y, x]) => y >= 0 && x >= 0 && y < height && x < width);
    if (inside.length > 0) this.#send({ kind: "infect", centers: inside, radius });
  }

  /** @param {boolean} infects */
  #chooseTool(infects) {
    this.infects = infects;
    byId("tool-infect").ariaPressed = String(infects);
    byId("tool-move").ariaPressed = String(!infects);
    this.#canvas.classList.toggle("moves", !infects);
  }

  #resize() {
    const { width, height } = this.#canvas.getBoundingClientRect();
    const pixels = (/** @type {number} */ side) => Math.max(1, Math.round(side * devicePixelRatio));
    this.#camera.canvas = { width: pixels(width), height: pixels(height) };
    Object.assign(this.#canvas, this.#camera.canvas);
    this.#draw();
  }

  #draw() {
    this.#isStale = false;
    const [camera, context] = [this.#camera, this.#canvas.getContext("2d")];
    if (!this.#shown || !context) return;
    const { window, grid, scale } = camera;
    if (JSON.stringify(window) !== this.#requestedWindow) {
      this.#requestedWindow = JSON.stringify(window);
      this.#send({ kind: "look", window });
    }
    this.#shown.painter.paint(context, this.#shown.frame, camera, this.fancy);
    this.#onDraw(this.fancy && scale >= MIN_SHAPE_PIXELS);

    const notes = [`${grouped(grid.width)} × ${grouped(grid.height)}`];
    if (this.fancy && scale < MIN_SHAPE_PIXELS) notes.push("zoom in for shapes");
    else if (window.stride > 1) notes.push(`1 cell in ${grouped(window.stride ** 2)} shown`);
    setText(byId("scale"), notes.join(" · "));
  }
}
