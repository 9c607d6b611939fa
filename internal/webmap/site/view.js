// The view lives in the URL's fragment, so a link shows what its sender saw.

export const view = new URLSearchParams(location.hash.slice(1));

export const shapeNames = ["bbox", "circle", "within"];
export const filterNames = ["from", "to", "where"];

/** @type {{names: string[], react: () => unknown}[]} */
const watchers = [];

/**
 * Calls react after each change of the table, or of one of these names.
 * @param {string[]} names
 * @param {() => unknown} react
 */
export function whenChanged(names, react) {
  watchers.push({ names: ["table", ...names], react });
}

/** @param {string[]} changed */
export function announce(changed) {
  for (const { names, react } of watchers) {
    if (names.some((name) => changed.includes(name))) react();
  }
}

/** @param {Record<string, string | null>} values an empty one is removed */
export function change(values) {
  const changed = Object.keys(values).filter((name) => view.get(name) !== (values[name] || null));
  for (const name of changed) {
    if (values[name]) view.set(name, values[name]);
    else view.delete(name);
  }
  history.replaceState(null, "", "#" + String(view).replace(/%2C|%2F|%3A/g, decodeURIComponent));
  announce(changed);
}

/**
 * Returns those of these names that are set, which are also the API's.
 * @param {string[]} names
 */
export const pick = (names) => Object.fromEntries([...view].filter(([name]) => names.includes(name)));

export const noShape = { bbox: null, circle: null, within: null };

addEventListener("hashchange", () => location.reload());
