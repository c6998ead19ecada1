// Colours that people with the common kinds of colour blindness can tell apart.

import { clamp } from "./data.js";

/** Okabe and Ito's palette, without the yellow, which is hard to see on white. */
export const PALETTE = ["#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9", "#000000"];
export const INK = "#1c2530";

/** Viridis, by Smith and van der Walt, at nine even steps. */
const VIRIDIS = [0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c, 0x28ae80, 0x5ec962, 0xaddc30, 0xfde725];

/** @param {number} share From 0 to 1. */
export function viridis(share) {
  const place = clamp(share, 0, 1) * (VIRIDIS.length - 1);
  const below = Math.min(Math.floor(place), VIRIDIS.length - 2);
  const channel = (/** @type {number} */ shift) => {
    const [from, to] = [below, below + 1].map((stop) => (VIRIDIS[stop] >> shift) & 255);
    return Math.round(from + (to - from) * (place - below));
  };
  return `rgb(${channel(16)} ${channel(8)} ${channel(0)})`;
}

/**
 * The colour of one of `count` lines. Over three ordered lines, or more lines than the palette has, use viridis.
 * @param {number} index
 * @param {number} count
 * @param {boolean} isOrdered
 */
export function lineColor(index, count, isOrdered) {
  const isGraded = (isOrdered && count > 3) || count > PALETTE.length;
  return isGraded ? viridis((0.85 * index) / (count - 1)) : PALETTE[index];
}

/**
 * A colour for each state. One infected state is red. With more, the first is orange and the second red.
 * @param {boolean[]} areActive
 */
export function stateColors(areActive) {
  if (areActive.length > PALETTE.length) return areActive.map((_, state) => lineColor(state, areActive.length, true));
  const warm = [PALETTE[3], PALETTE[1]].slice(Math.max(0, 2 - areActive.filter(Boolean).length));
  const others = PALETTE.filter((color) => !warm.includes(color));
  return areActive.map((isActive) => (isActive && warm.shift()) || (others.shift() ?? INK));
}
