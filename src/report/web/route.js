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

export function currentRoute() {
  const [name, query] = location.hash.slice(1).split("?");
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
  history.replaceState(null, "", address(name, { ...Object.fromEntries(params), ...changes }));
  dispatchEvent(new Event("hashchange"));
}

/** The line that the parameters name. Line 0 is none. @param {URLSearchParams} params @returns {Line} */
export function lineParam(params) {
  const [file, line] = [Number(params.get("file")), Number(params.get("line"))];
  return report.files[file] && Number.isInteger(line) && line >= 0 ? { file, line } : { file: 0, line: 0 };
}
