// What is shown is kept in the address, after `#`, so that it can be linked to and the Back button works.

import { report } from "./data.js";
import { currentPlace, returnTo } from "./place.js";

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
/** `hash` is what is shown, and `written` what the address was last known to be. */
const routing = { hash: "", written: "", timer: 0, show: () => {} };

/** @param {() => void} show Called now, and on each change. */
export function followRoute(show) {
  routing.show = show;
  addEventListener("hashchange", arrive);
  addEventListener("scroll", recordSoon, true);
  addEventListener("click", ({ target }) => target instanceof Element && target.closest("a") && record(), true);
  arrive();
}

function arrive() {
  clearTimeout(routing.timer);
  routing.hash = routing.written = location.hash;
  routing.show();
  if (history.state) returnTo(history.state);
}

/** Brings the browser's history up to date, unless it has just moved on. */
function record() {
  clearTimeout(routing.timer);
  if (location.hash !== routing.written) return;
  history.replaceState(currentPlace(), "", routing.hash || null);
  routing.written = location.hash;
}

function recordSoon() {
  clearTimeout(routing.timer);
  routing.timer = setTimeout(record, ADDRESS_DELAY_MS);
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
  routing.hash = address(name, { ...Object.fromEntries(params), ...changes });
  routing.show();
  recordSoon();
}

/** As a link does. @param {string} hash */
export function visit(hash) {
  record();
  location.assign(hash);
}

/** The line that the parameters name. Line 0 is none. @param {URLSearchParams} params @returns {Line} */
export function lineParam(params) {
  const [file, line] = [Number(params.get("file")), Number(params.get("line"))];
  return report.files[file] && Number.isInteger(line) && line >= 0 ? { file, line } : { file: 0, line: 0 };
}
