// Keyboard shortcuts. Each button declares its shortcut in `data-key`.

/** @import { Controls } from "./controls.js" */
/** @import { GridView } from "./grid-view.js" */
import { byId, make } from "./dom.js";

const PAN_PIXELS = 60;
/** @type {Record<string, [number, number] | undefined>} */
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

/**
 * @param {GridView} gridView
 * @param {Controls} controls
 */
export function bindShortcuts(gridView, controls) {
  const buttons = [...document.querySelectorAll("button")].filter((button) => button.dataset.key);
  const keysOf = (/** @type {HTMLElement} */ button) => button.dataset.key?.split(" ") ?? [];
  const dialog = byId("keys", HTMLDialogElement);
  byId("show-keys").onclick = () => dialog.showModal();
  listKeys(buttons.map((button) => ({ button, key: keysOf(button)[0] })));

  // Take the focus off a button or menu after a click, so that Space pauses the run instead of activating it again.
  let usesPointer = false;
  for (const [kind, selector] of Object.entries({ click: "button", change: "select" })) {
    document.addEventListener(kind, ({ target }) => {
      if (usesPointer && target instanceof HTMLElement && target.matches(selector)) target.blur();
    });
  }
  document.addEventListener("pointerdown", () => (usesPointer = true));

  document.addEventListener("keydown", (event) => {
    usesPointer = false;
    const focus = document.activeElement;
    const isTyping = focus?.matches("input:not([type=range]), select");
    if (event.key === "Escape" && !dialog.open && focus instanceof HTMLElement) focus.blur();
    if (isTyping || dialog.open || event.ctrlKey || event.metaKey || event.altKey) return;
    const key = event.key === " " ? "Space" : event.key.toLowerCase();
    if (key === "Space" && focus?.matches("button, summary")) return;

    const [button, arrow] = [buttons.find((button) => keysOf(button).includes(key)), ARROWS[event.key]];
    const pixels = PAN_PIXELS * devicePixelRatio;
    // Ignore auto-repeat, which would queue requests faster than a large grid can handle them.
    if (button && event.repeat && !button.id.startsWith("zoom")) return;
    if (button) button.click();
    else if (key === "[" || key === "]") controls.changeSpeed(key === "[" ? -1 : 1);
    else if (arrow && focus?.matches("body, canvas")) gridView.move({ x: arrow[0] * pixels, y: arrow[1] * pixels });
    else if (key === "enter" && focus?.matches("canvas")) gridView.stroke(gridView.middle, gridView.middle);
    else return;
    event.preventDefault();
  });
}

/**
 * Fills the shortcuts dialog, and adds each button's key to its tooltip.
 * @param {{ button: HTMLElement, key: string }[]} shortcuts
 */
function listKeys(shortcuts) {
  /** @type {(keys: string[], what: string) => HTMLElement[]} */
  const entry = (keys, what) => [make("dt", {}, ...keys.map((key) => make("kbd", {}, key))), make("dd", {}, what)];
  const [transport, others] = [true, false].map((wanted) =>
    shortcuts
      .filter(({ button }) => button.matches("footer *") === wanted)
      .flatMap(({ button, key }) => {
        const [shown, what] = [key.length > 1 ? key : key.toUpperCase(), button.title];
        Object.assign(button, { title: `${what} (${shown})`, ariaKeyShortcuts: shown });
        return entry([shown], what);
      }),
  );
  const [speed, arrows] = [entry(["[", "]"], "Slower, faster"), entry(["←", "→", "↑", "↓"], "Move the grid")];
  const enter = entry(["Enter"], "Apply a field. On the grid, infect the people in the middle");
  const escape = entry(["Esc"], "Leave a field without applying it");
  byId("key-list").replaceChildren(...transport, ...speed, ...others, ...arrows, ...enter, ...escape);
}
