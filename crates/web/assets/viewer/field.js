// One field of the settings form: its input, its description and its error message.

/** @import { Key } from "./protocol.js" */
import { make, withCode } from "./dom.js";

/** A slider's position is the cube root of its probability, which gives finer control over small values. */
const SLIDER_POWER = 3;

/** @param {string} text A value from the server. Decimals are rounded to six digits. */
const brief = (text) => (/^-?\d*\.\d+(e-?\d+)?$/.test(text) ? String(Number(Number(text).toPrecision(6))) : text);

export class Field {
  /** @type {HTMLInputElement | HTMLSelectElement} */
  #input;
  /** @type {HTMLInputElement | null} */
  #slider = null;
  #error = make("p", { className: "error", role: "alert" });
  #reset;
  /** Whether the input holds typing that has not been entered yet. */
  #isEdited = false;

  /**
   * @param {Key} key
   * @param {string} label
   * @param {string} id
   * @param {(text: string) => void} onChange Empty text resets the key to its default.
   */
  constructor(key, label, id, onChange) {
    const options = key.choices?.map((value) => make("option", { value }, value || "none"));
    this.#input = options
      ? make("select", {}, ...options)
      : make("input", { autocomplete: "off", autocapitalize: "off", spellcheck: false, placeholder: "not set" });
    const limits = options ? "" : ` ${key.allowed[0].toUpperCase()}${key.allowed.slice(1)}.`;
    const meaning = make("p", { className: "meaning" }, ...withCode(key.meaning), make("span", {}, limits));
    [this.#input.id, this.#input.name, meaning.id, this.#error.id] = [id, key.name, `${id}-meaning`, `${id}-error`];
    this.#input.setAttribute("aria-describedby", `${this.#error.id} ${meaning.id}`);
    this.#input.oninput = () => (this.#isEdited = true);
    let entered = "";
    this.#input.onfocus = () => (entered = this.#input.value);
    this.#input.onblur = () => (this.#isEdited = false);
    this.#input.onkeydown = ({ key }) => {
      // Escape drops what was typed. The page's shortcuts then take the focus off the field.
      if (key === "Escape" && this.#isEdited) this.#input.value = entered;
    };
    this.#input.onchange = () => {
      [this.#isEdited, entered] = [false, this.#input.value];
      this.#placeSlider(this.#input.value);
      onChange(this.#input.value.trim());
    };

    const title = `Put ${key.name} back to its default`;
    this.#reset = make("button", { type: "button", className: "reset", title, ariaLabel: title }, "×");
    this.#reset.onclick = () => {
      this.#input.value = "";
      onChange("");
    };
    this.element = make("div", { className: "field" }, make("label", { htmlFor: id }, label), this.#reset, this.#input);

    if (key.is_chance) {
      const ariaLabel = `${key.name} slider`;
      const slider = make("input", { type: "range", min: "0", max: "1", step: "0.005", ariaLabel });
      slider.oninput = () => {
        const probability = Number((slider.valueAsNumber ** SLIDER_POWER).toPrecision(2));
        this.#input.value = slider.ariaValueText = String(probability);
        onChange(this.#input.value);
      };
      this.element.append((this.#slider = slider));
    }
    this.element.append(this.#error, meaning);
  }

  /** @param {boolean} isGiven */
  markGiven(isGiven) {
    this.element.classList.toggle("given", isGiven);
    this.#reset.hidden = !isGiven;
  }

  /**
   * @param {string} text
   * @param {boolean} isGiven Whether the user set the value, in which case it is not rounded.
   */
  showValue(text, isGiven) {
    if (this.#isEdited) return;
    this.#input.value = isGiven ? text.replace(/^(\d+)\.0$/, "$1") : brief(text);
    this.#placeSlider(text);
  }

  /** @param {string | undefined} message */
  showError(message) {
    this.element.classList.remove("waiting");
    this.#input.ariaInvalid = String(Boolean(message));
    this.#error.replaceChildren(...(message ? withCode(message) : []));
  }

  /** @param {string} reason Why a valid value has not taken effect. */
  showWaiting(reason) {
    this.showError(reason);
    this.#input.ariaInvalid = "false";
    this.element.classList.add("waiting");
  }

  /** @param {string} text */
  #placeSlider(text) {
    if (!this.#slider || !(Number(text) >= 0)) return;
    this.#slider.valueAsNumber = Math.min(1, Number(text)) ** (1 / SLIDER_POWER);
    this.#slider.ariaValueText = text;
  }
}
