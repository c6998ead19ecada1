// The settings as the fragment of the page's address, so that they survive a reload and can be shared.
//
// The address holds only what differs from the menu entry's own values. So an edit of the experiment file shows after
// the viewer is restarted, unless the same key was changed in the page.

/** @import { Model, Request } from "./protocol.js" */

/** @type {Map<string, URLSearchParams>} The latest fragment of each menu entry that was shown, by title. */
const fragments = new Map();

/**
 * @param {string[]} menu
 * @param {URLSearchParams} fragment
 * @returns {Request | null} Null if the menu has no entry of that title.
 */
function requestFor(menu, fragment) {
  const { model, run_seed, ...changes } = Object.fromEntries(fragment);
  const entry = menu.indexOf(model);
  const seed = /^\d{1,16}$/.test(run_seed ?? "") ? Number(run_seed) : null;
  return entry < 0 ? null : { kind: "choose", entry, changes, run_seed: seed };
}

/** @param {string[]} menu */
export function requestFromAddress(menu) {
  return requestFor(menu, new URLSearchParams(location.hash.slice(1)));
}

/**
 * Chooses a menu entry with the settings that it last had.
 * @param {string[]} menu
 * @param {string} title
 */
export function requestForEntry(menu, title) {
  return requestFor(menu, fragments.get(title) ?? new URLSearchParams({ model: title }));
}

let timer = 0;

/**
 * @param {Model} model
 * @param {Map<string, string>} values The settings that the run has.
 * @param {number | null} runSeed
 */
export function writeAddress({ menu, entry, given }, values, runSeed) {
  const [fragment, own] = [new URLSearchParams({ model: menu[entry] }), new Map(Object.entries(given))];
  for (const name of new Set([...own.keys(), ...values.keys()])) {
    if (values.get(name) !== own.get(name)) fragment.set(name, values.get(name) ?? "");
  }
  if (runSeed !== null) fragment.set("run_seed", String(runSeed));
  if (String(fragments.get(menu[entry])) === String(fragment) && (timer || location.hash === `#${fragment}`)) return;
  fragments.set(menu[entry], fragment);
  // Browsers limit how often the address may change, and a slider changes it with every pixel.
  const write = () => history.replaceState(null, "", `#${fragment}`);
  const isSoon = timer !== 0;
  if (!isSoon) write();
  clearTimeout(timer);
  timer = setTimeout(() => {
    timer = 0;
    if (isSoon) write();
  }, 100);
}
