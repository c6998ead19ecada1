// The report's data, embedded as JSON by the Rust side, and its types. The page selects numbers but computes none.

/** @typedef {(number | null)[]} Numbers */
/** @typedef {{mean: Numbers, low: Numbers, high: Numbers}} Estimates */
/** @typedef {{name: string, meaning: string}} Named */
/** @typedef {{value: number | string, at: number}} Level A parameter's value, and its position on an axis. */
/** @typedef {{first: Level, last: Level, at: number}} Bin */
/** @typedef {Named & {scale: "linear" | "log" | "ordinal" | "category", count: number, levels: Level[]}} Parameter */
/** @typedef {Named & {isFlag: boolean, role: string | null, rank: number, varies: boolean, mean: number | null}} Output */
/** @typedef {{point: number | null, byRate: number[], byCount: number[]}} Histograms */
/** @typedef {{point: number, replicas: number, every: number, steps: number[], counts: Estimates[]}} Curves */

/**
 * @typedef {object} Experiment
 * @property {string} model
 * @property {string} summary
 * @property {string} version
 * @property {number} streamVersion
 * @property {string} design
 * @property {number} points
 * @property {string} seed
 * @property {boolean} paired
 * @property {number} maxSteps
 * @property {[number, number]} replicas
 * @property {{of: string, within: number} | null} precision
 * @property {(Named & {value: string})[]} fixed
 * @property {string[]} inputs
 * @property {string} text
 * @property {boolean} isTextCut
 */

/**
 * @typedef {object} Points The points that the report includes. A "row" is an index into these lists.
 * @property {number[]} numbers
 * @property {number[][]} levels For each parameter, indices into its levels.
 * @property {number[]} replicas
 * @property {boolean[] | null} converged
 * @property {Estimates[]} outputs
 */

/**
 * @typedef {object} Margin Marginal means, in bins of one parameter or two. Means over two have no intervals.
 * @property {number[]} parameters
 * @property {Bin[][]} bins
 * @property {Estimates[]} outputs
 */

/**
 * @typedef {object} Sensitivity
 * @property {string[]} parameters
 * @property {number} samples
 * @property {number} count The number of combinations of the swept lists. Only the first are included.
 * @property {{label: string, outputs: {first: Estimates, total: Estimates, samples: number}[]}[]} combinations
 */

/**
 * @typedef {object} EffectRows
 * @property {number} count The number of rows that there are. Only the first are included.
 * @property {string[]} keys
 * @property {(number | string)[][]} values
 * @property {{difference: Estimates, relative: Estimates}[]} outputs
 */

/** @typedef {EffectRows & {baseline: string[], numbers: number[], unmatched: string | null, pooled: EffectRows | null}} Effects */

/**
 * @typedef {object} Prior
 * @property {string} name
 * @property {number} from
 * @property {number} to
 * @property {boolean} isLog
 * @property {boolean} isWhole
 * @property {Numbers} quantiles Of the posterior: 5, 50 and 95 %.
 * @property {{edges: number[], posterior: number[], prior: number[]}[]} histograms One spans the prior, and one the posterior.
 * @property {number[]} values The value of each included particle.
 */

/** @typedef {{observations: number, inside: number, miss: number}} Score */

/**
 * @typedef {object} Bands Quantiles over the posterior. Its lists have an entry for each included day.
 * @property {string} name
 * @property {number[]} steps
 * @property {string[] | null} dates
 * @property {Estimates} band The middle 90 %.
 * @property {Estimates | null} innerBand The middle 50 %, if the counts have a likelihood.
 */

/**
 * @typedef {object} Observations
 * @property {string} matched The model's column.
 * @property {number} days
 * @property {Numbers} observed
 * @property {boolean[]} isHeldOut
 * @property {Score | null} fitted
 * @property {Score | null} heldOut
 */

/** @typedef {Bands & Observations} Fit */

/**
 * @typedef {object} Calibration
 * @property {string} verdict
 * @property {number | null} logEvidence
 * @property {number} particles
 * @property {number} effectiveSampleSize
 * @property {Prior[]} priors
 * @property {number[]} weights
 * @property {Fit[]} fits One for each series.
 * @property {Bands[]} states
 * @property {Record<string, number[]>} generations The columns of the generations table.
 */

/**
 * @typedef {object} Scenario The runs of all samples of a posterior, at one combination of the swept lists.
 * @property {string} name
 * @property {number} runs
 * @property {number[]} steps
 * @property {string[] | null} dates
 * @property {Estimates[]} bands For each count, the median and the middle 90 %.
 */

/**
 * @typedef {object} RiskMap
 * @property {number} point
 * @property {string} label
 * @property {number} runs
 * @property {number} block The side of a pixel, in cells.
 * @property {number} width In pixels.
 * @property {string[]} layers Risk, arrival and infections. A pixel is "." without hosts, "/" without an infection, and
 *   otherwise a shade from "A" to "Z".
 */

/**
 * @typedef {object} Data
 * @property {string} name
 * @property {string} version
 * @property {number} runs
 * @property {string} state Whether the folder is complete, in a few words.
 * @property {string[]} warnings
 * @property {string[]} commands
 * @property {Experiment} experiment
 * @property {Calibration} [calibration] If this is present, the properties below are absent.
 * @property {Output[]} outputs
 * @property {Parameter[]} parameters
 * @property {boolean} isWholeGrid Whether `points` has every combination of the parameters' levels.
 * @property {Points} points
 * @property {Margin[] | null} margins
 * @property {{width: number, all: Histograms, points: Histograms[]} | null} sizes
 * @property {{counts: Named[], areActive: boolean[], measures: number[], isLogSpaced: boolean, every: number,
 *   chosen: number, points: Curves[]} | null} curves
 *   The first counts are the states, and `areActive` says of each whether it carries the infection.
 * @property {{count: number, counts: Named[], lines: Scenario[]} | null} scenarios Only the first of `count` have lines.
 * @property {Sensitivity | null} sensitivity
 * @property {Effects | null} effects
 * @property {{by: number | null, stored: number, ranges: [number, number][], points: RiskMap[]} | null} maps
 */

/** @type {Data} */
export const data = JSON.parse(document.getElementById("data")?.textContent ?? "");

/** @type {(value: number, min: number, max: number) => number} */
export const clamp = (value, min, max) => Math.min(Math.max(value, min), max);

/** @param {{length: number}} list */
export function indices(list) {
  return Array.from({ length: list.length }, (_, index) => index);
}

/**
 * Up to `most` items of a list, evenly spaced and with both ends.
 * @template T
 * @param {T[]} list
 * @param {number} most
 */
export function spreadEvenly(list, most) {
  if (list.length <= most) return list;
  return indices({ length: most }).map((step) => list[Math.round((step * (list.length - 1)) / (most - 1))]);
}

/**
 * @param {Estimates} estimates
 * @param {number[]} rows
 * @returns {Estimates}
 */
export function pick({ mean, low, high }, rows) {
  const of = (/** @type {Numbers} */ numbers) => rows.map((row) => numbers[row]);
  return { mean: of(mean), low: of(low), high: of(high) };
}

/**
 * @param {Numbers} mean
 * @returns {Estimates}
 */
export function withoutIntervals(mean) {
  return { mean, low: [], high: [] };
}
