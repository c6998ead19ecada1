// The page's header, and the section on what was run and how to repeat it.

import { data } from "./data.js";
import { html, note, prose, section } from "./dom.js";
import { brief, counted, exact } from "./format.js";

/** @import { Parameter } from "./data.js" */

/**
 * The first paragraph of the experiment file's opening comment, which usually states the experiment's question.
 * @param {string} text
 */
function openingComment(text) {
  const lines = text.split("\n", 12).map((line) => line.match(/^#+ ?(.*[\p{L}\p{N}].*)/u)?.[1]);
  return lines.slice(0, [...lines, undefined].indexOf(undefined)).join(" ");
}

/** @param {Record<string, string>} facts */
export function headline(facts) {
  const { text, summary } = data.experiment;
  const fact = (/** @type {[string, string]} */ [name, value]) =>
    html("div", {}, html("dt", {}, name), html("dd", {}, value));
  const warnings = data.warnings.map((warning) => html("li", {}, ...prose(warning)));
  return [
    html("h1", {}, data.name),
    html("p", { class: "question" }, ...prose(openingComment(text) || summary)),
    html("dl", { class: "facts" }, ...Object.entries(facts).map(fact)),
    warnings.length > 0 && html("ul", { id: "warnings", "aria-label": "Warnings" }, ...warnings),
  ];
}

/** @param {Parameter} parameter */
export function rangeOf({ levels, count }) {
  const values = levels.map(({ value }) => exact(value));
  if (count <= 6 && levels.length === count) return values.join(", ");
  return `${counted(count, "value")}, ${levels.length < count ? "about " : ""}${values[0]} to ${values.at(-1)}`;
}

/**
 * @param {string} title
 * @param {{name: string, value: string, meaning?: string}[]} entries
 */
function listing(title, entries) {
  const entry = (/** @type {(typeof entries)[0]} */ { name, value, meaning = "" }) =>
    html("div", { title: meaning }, html("dt", {}, name), html("dd", {}, value));
  return (
    entries.length > 0 && html("div", {}, html("h3", {}, title), html("dl", { class: "values" }, ...entries.map(entry)))
  );
}

/** @param {string} text */
function fileListing(text) {
  // A `#` within quotes starts no comment.
  const line = (/** @type {string} */ whole) => {
    const code = whole.match(/^(?:[^#"']|"(?:[^"\\]|\\.)*"|'[^']*')*/)?.[0] ?? whole;
    return html("span", {}, code, code !== whole && html("i", {}, whole.slice(code.length)));
  };
  const lines = text.split(/(?<=\n)/);
  return html("pre", { id: "file" }, ...(text.length < 20_000 ? lines.map(line) : [text]));
}

/** @param {{name: string, value: string, meaning?: string}[]} varied */
export function methodSection(varied) {
  const { model, summary, version, streamVersion, seed, paired, maxSteps, precision, fixed, inputs, text, isTextCut } =
    data.experiment;
  const sweepSettings = [
    { name: "max_steps", value: brief(maxSteps) },
    { name: "paired", value: String(paired) },
  ];
  const settings = [
    { name: "seed", value: seed },
    ...(data.calibration ? [] : sweepSettings),
    ...(precision ? [{ name: "replicas", value: `until ${precision.of} is within ± ${precision.within}` }] : []),
    { name: "epigrid", value: `${version}, stream version ${streamVersion}` },
  ];
  const href = `data:application/toml,${encodeURIComponent(text)}`;
  const link = html("a", { download: "experiment.toml", href }, "Save it");
  const values = [
    listing(data.calibration ? "Priors" : "Varied", varied),
    listing("Fixed", fixed),
    listing("Settings", settings),
  ];
  const inputNames = inputs.map((name) => `\`${name}\``).join(", ");
  const howToRepeat = [
    html("h3", {}, "To repeat it"),
    note(
      "Save the file below as `experiment.toml`.",
      inputs.length > 0 && `It reads ${inputNames}, which the results folder has and this report has not.`,
      "Then these make the same runs, to the bit:",
    ),
    html("pre", { id: "commands" }, data.commands.join("\n")),
    html("h3", {}, "experiment.toml", !isTextCut && html("small", {}, link)),
    isTextCut && note("This is only its start. The results folder has the whole."),
    fileListing(text),
  ];
  const cards = [values, howToRepeat].map((children) => html("div", { class: "card" }, ...children));
  const columns = html("div", { class: "columns" }, ...cards);
  return section("method", "What was run", note(`The model \`${model}\`. ${summary}`), columns);
}
