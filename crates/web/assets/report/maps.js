// The section on maps of risk, for the points that `epigrid maps` has replayed.

import { viridis } from "./colors.js";
import { data } from "./data.js";
import { controls, gallery, html, menu, note, panel, section } from "./dom.js";
import { brief, counted } from "./format.js";

/** @import { RiskMap } from "./data.js" */

/**
 * `valueAt` is the value at a share of the colour scale.
 * @type {{name: string, meaning: string, valueAt: (low: number, high: number, share: number) => number}[]}
 */
const MAP_LAYERS = [
  {
    name: "risk",
    meaning: "The share of runs in which a cell had an infection.",
    valueAt: (low, high, share) => low + (high - low) * share ** 2,
  },
  {
    name: "arrival_mean",
    meaning: "The mean step of a cell's first infection.",
    valueAt: (low, high, share) => low + (high - low) * share,
  },
  {
    name: "infections_mean",
    meaning: "The mean number of infections.",
    valueAt: (low, high, share) => low && low * (high / low) ** share,
  },
];
/** @type {Record<string, string>} */
const MAP_GROUND = { ".": "#ffffff", "/": "#e2e6eb" };

/**
 * @param {RiskMap} map
 * @param {number} layer
 */
function mapFigure({ point, label, runs, width, layers }, layer) {
  const pixels = layers[layer];
  const canvas = html("canvas", { width, height: pixels.length / width });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  for (const { 0: same, index } of pixels.matchAll(/(.)\1*/g)) {
    context.fillStyle = MAP_GROUND[same[0]] ?? viridis((same.charCodeAt(0) - 65) / 25);
    for (let at = index; at < index + same.length; at++) context.fillRect(at % width, Math.floor(at / width), 1, 1);
  }
  const title = `Point ${point}${label && `: ${label}`}`;
  const caption = html("figcaption", {}, html("b", {}, title), html("span", {}, counted(runs, "run")));
  return html(
    "figure",
    {},
    caption,
    html("img", { class: "map", src: canvas.toDataURL(), alt: `${MAP_LAYERS[layer].name}, ${title}` }),
  );
}

/**
 * @param {number} layer
 * @param {[number, number]} range
 */
function mapScale(layer, [low, high]) {
  const shares = [0, 0.25, 0.5, 0.75, 1];
  const style = `border-image: linear-gradient(to right, ${shares.map(viridis).join(", ")}) 1`;
  const ticks = shares.map((share) => html("span", {}, brief(MAP_LAYERS[layer].valueAt(low, high, share), 3)));
  return html("p", { class: "map-scale", style }, ...ticks);
}

export function mapsSection() {
  if (!data.maps) return null;
  const { by, stored, ranges, points } = data.maps;
  let layer = 0;
  const names = MAP_LAYERS.map(({ name }) => name);
  const pictures = panel(() => [
    controls(menu("Map", names, layer, (chosen) => (layer = chosen))),
    note(MAP_LAYERS[layer].meaning),
    mapScale(layer, ranges[layer]),
    gallery(points.map((map) => mapFigure(map, layer))),
  ]);
  const block = Math.max(...points.map((map) => map.block));
  const method = note(
    by === null ? "From replays of whole runs." : `From replays of the runs up to step ${by}.`,
    "Grey cells never had an infection, and white ones have no hosts.",
    block > 1 &&
      `A pixel is up to ${block} by ${block} cells, and shows their highest risk, their earliest arrival and all their infections.`,
    points.length < stored && `These are ${points.length} of the ${stored} points that have maps.`,
    "`maps.parquet` has every cell.",
  );
  return section("maps", "Maps", method, pictures);
}
