// How far a view is scrolled and unfolded, which Back and a reload bring back.

import { Listing } from "./listing.js";

/** @typedef {{pages: number[], offsets: number[]}} Place */

/** @param {string} selector @returns {HTMLElement[]} */
function allOf(selector) {
  return [.../** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(selector))];
}

const SCROLLERS = "main, .scroller, .listing, .details, .graph-frame";

/** A listing's offset is a row, since the height of one that is not drawn is only a guess. @returns {Place} */
export function currentPlace() {
  return {
    pages: allOf("main .more").map((button) => Number(button.dataset.pages)),
    offsets: allOf(SCROLLERS).map((it) => Listing.of.get(it)?.firstInView() ?? it.scrollTop),
  };
}

/** @param {Place} place */
export function returnTo({ pages, offsets }) {
  for (const [index, button] of allOf("main .more").entries()) {
    while (Number(button.dataset.pages) < pages[index] && !button.hidden) button.click();
  }
  for (const [index, element] of allOf(SCROLLERS).entries()) {
    const listing = Listing.of.get(element);
    if (listing && offsets[index] > 0) listing.scrollTo(offsets[index], 0);
    else element.scrollTop = offsets[index] ?? 0;
  }
}
