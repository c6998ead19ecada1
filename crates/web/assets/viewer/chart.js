// The curves of the states.

/** @import { Model, Row } from "./protocol.js" */
import { byId, compact, toggle } from "./dom.js";
import { channelsOf } from "./protocol.js";

const MUTED = "#5a6675";
/** uPlot's scale that is logarithmic but for the neighbourhood of 0. */
const ARCSINH = 4;

/**
 * How each state's curve is drawn: in its look's colour, darkened if that would be lost on white, and dashed if an
 * earlier curve has that colour.
 * @param {Model} model
 * @returns {{ stroke: string, dash: number[] }[]}
 */
export function pens({ states, legend }) {
  const strokes = states.map((state) => {
    const color = legend.find((look) => look.name === state)?.color ?? "#000000";
    const channels = channelsOf(color);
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
  /** Cases are often a hundredth of the people, which a linear scale would flatten. */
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
    this.#series = pens(model).map((pen) => ({ ...pen, width: 2, points: { show: false } }));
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
    const powersOfTen = (plot, _axis, _least, most) => {
      const powers = Array.from({ length: Math.floor(Math.log10(most)) + 1 }, (_, power) => 10 ** power).slice(1);
      const apart = Math.ceil((powers.length * 22) / Math.max(1, plot.height - 30));
      return [0, ...powers.filter((_, index) => (index + 1) % apart === 0)];
    };
    /** @type {uPlot.Options} */
    const options = {
      ...this.#size(),
      padding: [8, 12, 0, 0],
      legend: { show: false },
      cursor: { show: false },
      series: [{}, ...this.#series],
      scales: {
        x: { time: false, range: (_, _least, most) => [0, Math.max(10, most ?? 0)] },
        y: { distr: this.#isLogarithmic ? ARCSINH : 1, range: (_, _least, most) => [0, Math.max(1, most ?? 0) * 1.04] },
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
