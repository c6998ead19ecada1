// The settings form. The server validates it, and returns the values of the keys that the user left empty.

/** @import { Accepted, Key, Model, Request, Refused } from "./protocol.js" */
import { byId, make, withCode } from "./dom.js";
import { Field } from "./field.js";

const RUN = "Run";
const LIVE = "Change at any time";
const START = "Changing these starts over";

/**
 * The heading of the group that a key belongs to, and the key's label.
 * @param {Key} key
 * @returns {[string, string]}
 */
function headingAndLabel({ name, is_live, is_preset }) {
  const dot = name.indexOf(".");
  if (dot > 0) return [`Intervention: ${name.slice(0, dot)}`, name.slice(dot + 1)];
  return [is_preset || name === "seed" || name === "max_steps" ? RUN : is_live ? LIVE : START, name];
}

export class Form {
  /** @type {Map<string, Field>} */
  #fields = new Map();
  /** @type {Map<string, string>} */
  #given;
  /** @type {Map<string, string>} The values that the run has. They lag behind the form while one of them is refused. */
  applied = new Map();
  /** Shows errors that do not belong to a single field. */
  #error = make("p", { className: "error" });

  /**
   * @param {Model} model
   * @param {(request: Request) => void} send
   */
  constructor({ fields, values, summary, definition }, send) {
    this.#given = new Map(Object.entries(values));
    /** @type {Map<string, HTMLElement[]>} */
    const groups = new Map([RUN, LIVE, START].map((heading) => [heading, []]));
    for (const [index, key] of fields.entries()) {
      const [heading, label] = headingAndLabel(key);
      const field = new Field(key, label, `field-${index}`, (text) => {
        if (text) this.#given.set(key.name, text);
        else this.#given.delete(key.name);
        field.markGiven(Boolean(text));
        send({ kind: "configure", values: Object.fromEntries(this.#given) });
      });
      field.markGiven(this.#given.has(key.name));
      field.showValue(this.#given.get(key.name) ?? "", true);
      this.#fields.set(key.name, field);
      groups.set(heading, [...(groups.get(heading) ?? []), field.element]);
    }

    const form = byId("form");
    form.onsubmit = (event) => event.preventDefault();
    form.replaceChildren(this.#error, make("p", { className: "summary" }, summary));
    if (definition)
      form.append(make("details", {}, make("summary", {}, "States and rules"), make("pre", {}, definition)));
    for (const [heading, members] of groups) {
      if (members.length > 0) form.append(make("fieldset", {}, make("legend", {}, heading), ...members));
    }
    form.scrollTop = 0;
  }

  /** @param {Accepted} accepted */
  accept({ values, given }) {
    this.applied = new Map(Object.entries(given));
    this.#error.replaceChildren();
    for (const [name, field] of this.#fields) {
      field.showError(undefined);
      if (!this.#given.has(name)) field.showValue(values[name] ?? "", false);
    }
  }

  /** @param {Refused} refused */
  refuse({ faults }) {
    const general = faults.find(({ name }) => !this.#fields.has(name ?? ""));
    this.#error.replaceChildren(...(general ? withCode(general.message) : []));
    for (const [name, field] of this.#fields) {
      const fault = faults.find((fault) => fault.name === name);
      const isWaiting = !fault && this.#given.get(name) !== this.applied.get(name);
      if (isWaiting)
        field.showWaiting(`Not applied until ${faults[0].name ? `\`${faults[0].name}\`` : "the error"} is corrected.`);
      else field.showError(fault?.message);
    }
  }
}
