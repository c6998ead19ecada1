// The frame that every chart shares: a caption, two labelled axes, and a tooltip.

import { fill, find, html, prose, svg } from "./dom.js";
import { clipped, clippedApart } from "./format.js";
import { projection } from "./scales.js";

/** @import { Named } from "./data.js" */
/** @import { Axis } from "./scales.js" */
/** @typedef {{x: number, y: number, lines: () => string[]}} TooltipTarget A position that has a tooltip. */

/** The approximate width of a character in a tick's label, in pixels. */
const LETTER_WIDTH = 6.8;
const tooltip = find("#tooltip");
addEventListener("scroll", () => (tooltip.hidden = true), { passive: true });

/**
 * Keeps every nth tick, with the smallest n at which the labels do not overlap.
 * @param {{x: number, text: string}[]} ticks
 */
function nonOverlapping(ticks) {
  for (let every = 1; ; every++) {
    const kept = ticks.filter((_, index) => index % every === 0);
    const room = (/** @type {number} */ index) =>
      ((kept[index].text.length + kept[index + 1].text.length) * LETTER_WIDTH) / 2 + 8;
    if (kept.slice(1).every(({ x }, index) => x - kept[index].x >= room(index))) return kept;
  }
}

export class Chart {
  /**
   * @param {Named} title
   * @param {Axis} xAxis
   * @param {Axis} yAxis
   * @param {{width?: number, height?: number, right?: number}} size `right` is the margin on that side.
   */
  constructor(title, xAxis, yAxis, { width = 380, height = 250, right = 14 } = {}) {
    const longest = Math.min(Math.max(3, ...yAxis.ticks.map(({ text }) => text.length)), 20);
    this.box = { left: Math.round(28 + longest * LETTER_WIDTH), right: width - right, top: 8, bottom: height - 42 };
    this.x = projection(xAxis, this.box.left, this.box.right);
    this.y = projection(yAxis, this.box.bottom, this.box.top);
    /** @type {TooltipTarget[]} */
    this.targets = [];
    const description = `${title.name}: ${yAxis.label} against ${xAxis.label}`;
    this.canvas = svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": description });
    const caption = html("figcaption", {}, html("b", {}, title.name), html("span", {}, ...prose(title.meaning)));
    this.figure = html("figure", { class: width > 380 ? "wide" : "" }, caption, this.canvas);
    this.drawAxes(xAxis, yAxis, height);
    this.followPointer(width);
  }

  /**
   * @param {string} tag
   * @param {Record<string, string | number>} attributes
   */
  add(tag, attributes, text = "") {
    return this.canvas.appendChild(svg(tag, attributes, text));
  }

  /**
   * @param {Axis} xAxis
   * @param {Axis} yAxis
   * @param {number} height
   */
  drawAxes(xAxis, yAxis, height) {
    const { left, right, top, bottom } = this.box;
    const letters = Math.max(6, Math.floor((right - left) / xAxis.ticks.length / LETTER_WIDTH) - 1);
    const [xLabels, yLabels] = [xAxis, yAxis].map(({ ticks }) => ticks.map(({ text }) => text));
    const [xShort, yShort] = [clippedApart(xLabels, letters), clippedApart(yLabels, 20)];
    const ticks = xAxis.ticks.map(({ at, text }, place) => ({
      x: this.x(at),
      text: /^[−\d.,e+-]+$/.test(text) ? text : xShort[place],
    }));
    for (const { x, text } of nonOverlapping(ticks)) {
      if (!xAxis.isPlain) this.add("path", { class: "grid", d: `M${x} ${top}V${bottom}` });
      this.add("path", { class: "axis", d: `M${x} ${bottom}v4` });
      this.add("text", { class: "tick", x, y: bottom + 17, "text-anchor": "middle" }, text);
    }
    for (const [place, tick] of yAxis.ticks.entries()) {
      const y = this.y(tick.at);
      this.add("path", { class: "grid", d: `M${left} ${y}H${right}` });
      this.add("text", { class: "tick", x: left - 6, y: y + 4, "text-anchor": "end" }, yShort[place]);
    }
    this.add("path", { class: "axis", d: `M${left} ${bottom}H${right}` });
    this.add("text", { class: "label", x: (left + right) / 2, y: height - 6 }, clipped(xAxis.label, 44));
    const rotation = `translate(13 ${(top + bottom) / 2 + 8}) rotate(-90)`;
    this.add("text", { class: "label", transform: rotation }, clipped(yAxis.label, Math.floor(height / 7.6)));
  }

  /** @param {string} reason Shown beneath the caption if nothing has been drawn. */
  explainIfEmpty(reason) {
    if (this.targets.length === 0) this.canvas.before(html("p", { class: "empty" }, `Nothing to draw. ${reason}`));
  }

  /** @param {number} width */
  followPointer(width) {
    const MAX_DISTANCE = 40;
    const ring = svg("circle", { class: "ring", r: 6 });
    const leave = () => {
      tooltip.hidden = true;
      ring.remove();
    };
    const move = (/** @type {PointerEvent} */ event) => {
      const shown = this.canvas.getBoundingClientRect();
      const [x, y] = [event.clientX - shown.left, event.clientY - shown.top].map((at) => (at * width) / shown.width);
      const distance = (/** @type {TooltipTarget} */ target) => Math.hypot(target.x - x, target.y - y);
      const nearest = this.targets.reduce(
        (best, target) => (distance(target) < distance(best) ? target : best),
        this.targets[0],
      );
      if (!nearest || distance(nearest) > MAX_DISTANCE) return leave();
      this.canvas.append(fill(ring, { cx: nearest.x, cy: nearest.y }, []));
      tooltip.replaceChildren(...nearest.lines().map((line) => html("div", {}, line)));
      tooltip.hidden = false;
      const across = Math.min(event.clientX + 14, document.documentElement.clientWidth - tooltip.offsetWidth - 4);
      const above = event.clientY - tooltip.offsetHeight - 14;
      tooltip.style.translate = `${Math.max(across, 4)}px ${above < 48 ? event.clientY + 18 : above}px`;
    };
    this.canvas.addEventListener("pointermove", move);
    this.canvas.addEventListener("pointerdown", move);
    // A touch fires `pointerleave` right after a tap, so ignore that to keep the tooltip visible.
    this.canvas.addEventListener("pointerleave", (event) => event.pointerType === "touch" || leave());
  }
}

/** The size of a chart that spans two columns where there are two. */
export function wide() {
  return innerWidth > 800 ? { width: 780, height: 290 } : {};
}
