// The page's building blocks. Strings are always inserted as text nodes, never as HTML.

/** @typedef {Node | string | null | false} Child */
/** @typedef {Record<string, string | number>} Attributes */

/** @param {string} selector */
export function find(selector) {
  return /** @type {HTMLElement} */ (document.querySelector(selector));
}

const SVG_NAMESPACE = find("svg").namespaceURI;

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  for (const child of children) if (child) element.append(child);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(/** @type {SVGElement} */ (document.createElementNS(SVG_NAMESPACE, tag)), attributes, children);
}

/**
 * Turns the `backticks` in a text into code elements.
 * @param {string} text
 */
export function prose(text) {
  return text.split(/`([^`]*)`/).map((part, index) => (index % 2 ? html("code", {}, part) : part));
}

/** @param {(string | false | null | undefined)[]} sentences */
export function note(...sentences) {
  return html("p", { class: "note" }, ...prose(sentences.filter(Boolean).join(" ")));
}

/**
 * @param {string} id
 * @param {string} title
 * @param {Child[]} children
 */
export function section(id, title, ...children) {
  return html("section", { id }, html("h2", {}, title), ...children);
}

/**
 * A card that is redrawn whenever one of its controls changes.
 * @param {() => Child[]} draw
 */
export function panel(draw) {
  const card = html("div", { class: "panel" });
  const controlsOf = () => [.../** @type {NodeListOf<HTMLElement>} */ (card.querySelectorAll("select, button"))];
  const redraw = () => {
    const focused = controlsOf().findIndex((control) => control === document.activeElement);
    const scrolled = card.querySelector(".scroll")?.scrollLeft ?? 0;
    const children = draw();
    card.replaceChildren();
    fill(card, {}, children);
    card.querySelector(".scroll")?.scrollTo(scrolled, 0);
    controlsOf()[focused]?.focus({ preventScroll: true });
  };
  card.addEventListener("change", redraw);
  redraw();
  return card;
}

export function redrawPanels() {
  for (const card of document.querySelectorAll(".panel")) card.dispatchEvent(new Event("change"));
}

/**
 * A menu, or null if there are fewer than two options. An option given as plain text has its index as its value.
 * @param {string} label
 * @param {(string | [number, string])[]} options
 * @param {number} chosen
 * @param {(value: number) => void} choose
 */
export function menu(label, options, chosen, choose) {
  if (options.length < 2) return null;
  const select = html("select", { "aria-label": label });
  for (const [index, option] of options.entries()) {
    const [value, text] = typeof option === "string" ? [index, option] : option;
    select.append(html("option", { value }, text));
  }
  select.value = String(chosen);
  select.addEventListener("change", () => choose(Number(select.value)));
  return html("label", {}, html("span", {}, label), select);
}

/**
 * @param {string} text
 * @param {Attributes} attributes
 * @param {() => void} press
 */
export function button(text, attributes, press) {
  const element = html("button", { type: "button", ...attributes }, text);
  element.addEventListener("click", () => {
    press();
    element.dispatchEvent(new Event("change", { bubbles: true }));
  });
  return element;
}

/** @param {Child[]} children */
export function controls(...children) {
  return children.some(Boolean) && html("div", { class: "controls" }, ...children);
}

/** @param {Child[]} charts */
export function gallery(charts) {
  return html("div", { class: "gallery" }, ...charts);
}

/**
 * A table whose first column names the rows. It puts a chart's numbers where a keyboard and a printer reach them.
 * @param {string[]} headings
 * @param {string[][]} rows
 */
export function numberTable(headings, rows) {
  const cell = (/** @type {string} */ text) => {
    const [number, interval] = text.split(/ (?=\()/);
    return html("td", {}, number, interval ? " " : null, interval ? html("small", {}, interval) : null);
  };
  const line = (/** @type {string[]} */ [name, ...cells]) =>
    html("tr", {}, html("th", { scope: "row" }, name), ...cells.map(cell));
  const head = html("tr", {}, ...headings.map((heading) => html("th", { scope: "col" }, heading)));
  return html("table", { class: "numbers" }, html("thead", {}, head), html("tbody", {}, ...rows.map(line)));
}

/**
 * @param {string} title
 * @param {{name: string, color: string}[]} entries
 */
export function legend(title, entries) {
  const entry = (/** @type {{name: string, color: string}} */ { name, color }) =>
    html("span", {}, html("i", { style: `background: ${color}` }), name);
  return html("p", { class: "legend" }, title && html("b", {}, title), ...entries.map(entry));
}
