// What is shown is kept in the address, after `#`, so that it can be linked to and the Back button works.

import { report } from "./data.js";

/** @import { Line } from "./data.js" */

/** @typedef {Record<string, string | number | undefined>} Params */

/**
 * @typedef {object} View
 * @property {HTMLElement} element
 * @property {(params: URLSearchParams) => void} [show] Called once the element is in the page, and on each change.
 * @property {Record<string, () => void>} [keys]
 */

/** Browsers limit how often the address may change, and a held key would pass that limit. So the address lags. */
const ADDRESS_DELAY_MS = 150;
const routing = { hash: location.hash, timer: 0, show: () => {} };

/** @param {() => void} show Called now, and on each change. */
export function followRoute(show) {
  routing.show = show;
  addEventListener("hashchange", () => moveTo(location.hash));
  show();
}

/** @param {string} hash */
function moveTo(hash) {
  clearTimeout(routing.timer);
  routing.hash = hash;
  routing.show();
}

export function currentRoute() {
  const [name, query] = routing.hash.slice(1).split("?");
  return { name, params: new URLSearchParams(query) };
}

/** @param {string} name @param {Params} params */
export function address(name, params = {}) {
  const given = Object.entries(params).filter(([, value]) => value !== undefined);
  const query = new URLSearchParams(given.map(([key, value]) => [key, String(value)])).toString();
  return query ? `#${name}?${query}` : `#${name}`;
}

/** Changes some of the parameters, without a step in the browser's history. @param {Params} changes */
export function adjust(changes) {
  const { name, params } = currentRoute();
  const [before, hash] = [location.hash, address(name, { ...Object.fromEntries(params), ...changes })];
  moveTo(hash);
  routing.timer = setTimeout(() => location.hash === before && history.replaceState(null, "", hash), ADDRESS_DELAY_MS);
}

/** The line that the parameters name. Line 0 is none. @param {URLSearchParams} params @returns {Line} */
export function lineParam(params) {
  const [file, line] = [Number(params.get("file")), Number(params.get("line"))];
  return report.files[file] && Number.isInteger(line) && line >= 0 ? { file, line } : { file: 0, line: 0 };
}
