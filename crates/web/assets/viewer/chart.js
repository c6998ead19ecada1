// The chart of each state's count over time.

/** @import { Model, Row } from "./protocol.js" */
import { byId, compact, toggle } from "./dom.js";
import { parseColor } from "./protocol.js";

const MUTED = "#5a6675";
/** uPlot's code for the arcsinh scale, which is logarithmic except near 0. */
const ARCSINH = 4;

/**
 * The line style of each state: its legend colour, darkened if too pale for a white background, and dashed if an
 * earlier state has the same colour.
 * @param {Model} model
 * @returns {{ stroke: string, dash: number[] }[]}
 */
export function lineStyles({ states, legend }) {
  const strokes = states.map((state) => {
    const color = legend.find((look) => look.name === state)?.color ?? "#000000";
    const channels = parseColor(color);
    const isPale = 0.299 * channels[0] + 0.587 * channels[1] + 0.114 * channels[2] > 200;
    return isPale ? `rgb(${channels.map((channel) => Math.round(channel * 0.65)).join(" ")})` : color;
  });
  return strokes.map((stroke, index) => ({ stroke, dash: strokes.indexOf(stroke) < index ? [5, 4] : [] }));
}

export class Chart {
  #element = byId("chart");
  /** @type {uPlot | null} */
  #plot = null;
  /** @type {uPlot.Series[]} */
  #series = [];
  /** @type {uPlot.AlignedData} */
  #data = [[]];
  /** Cases are often only 1 % of the population, which a linear scale would flatten. */
  #isLogarithmic = true;

  constructor() {
    new ResizeObserver(() => this.#plot?.setSize(this.#size())).observe(this.#element);
    toggle(byId("log"), (isLogarithmic) => {
      this.#isLogarithmic = isLogarithmic;
      this.#build();
    });
  }

  /** @param {Model} model */
  open(model) {
    this.#series = lineStyles(model).map((style) => ({ ...style, width: 2, points: { show: false } }));
    this.#data = [[], ...model.states.map(() => [])];
    this.#build();
  }

  /**
   * @param {number} state
   * @param {boolean} show
   */
  showState(state, show) {
    this.#series[state].show = show;
    this.#plot?.setSeries(state + 1, { show });
  }

  /**
   * @param {number[]} steps
   * @param {Row[]} rows
   */
  show(steps, rows) {
    this.#data = [steps, ...this.#series.map((_, state) => rows.map((row) => row[state]))];
    this.#plot?.setData(this.#data);
  }

  #size() {
    return { width: this.#element.clientWidth, height: this.#element.clientHeight };
  }

  #build() {
    const axis = {
      stroke: MUTED,
      font: "11px system-ui, sans-serif",
      gap: 4,
      grid: { stroke: "#e9ecf1", width: 1 },
      ticks: { show: false },
      incrs: Array.from({ length: 33 }, (_, index) => [1, 2, 5][index % 3] * 10 ** Math.floor(index / 3)),
      /** @type {uPlot.Axis.DynamicValues} */
      values: (_, ticks) => ticks.map((tick) => (tick === null ? null : compact(tick))),
    };
    /** @type {uPlot.Axis.Splits} */
    const powersOfTen = (plot, _axis, _min, max) => {
      const powers = Array.from({ length: Math.floor(Math.log10(max)) + 1 }, (_, power) => 10 ** power).slice(1);
      const every = Math.ceil((powers.length * 22) / Math.max(1, plot.height - 30));
      return [0, ...powers.filter((_, index) => (index + 1) % every === 0)];
    };
    /** @type {uPlot.Options} */
    const options = {
      ...this.#size(),
      padding: [8, 12, 0, 0],
      legend: { show: false },
      cursor: { show: false },
      series: [{}, ...this.#series],
      scales: {
        x: { time: false, range: (_, _min, max) => [0, Math.max(10, max ?? 0)] },
        y: { distr: this.#isLogarithmic ? ARCSINH : 1, range: (_, _min, max) => [0, Math.max(1, max ?? 0) * 1.04] },
      },
      axes: [
        { ...axis, size: 20 },
        { ...axis, size: 38, space: 24, ...(this.#isLogarithmic && { splits: powersOfTen, filter: (_, all) => all }) },
      ],
    };
    this.#plot?.destroy();
    this.#plot = new uPlot(options, this.#data, this.#element);
  }
}
