// A scrolling list of rows, of which one can be picked by mouse or keyboard and others lit.
//
// In a long list, the rows far from view stand in as plain text, which is cheap and which the browser can still search.

import { html, refill } from "./dom.js";

const CHUNK_ROWS = 100;
const EAGER_ROWS = 600;

/** @type {Record<string, number>} */
const KEY_STEPS = { ArrowDown: 1, ArrowUp: -1, PageDown: 25, PageUp: -25, Home: -Infinity, End: Infinity };

/**
 * @typedef {object} Rows
 * @property {number} count
 * @property {(index: number) => string} text
 * @property {(index: number) => HTMLElement} render
 * @property {(index: number) => void} pick
 */

export class Listing {
  /** By their elements. @type {WeakMap<Element, Listing>} */
  static of = new WeakMap();

  /** @type {Map<number, HTMLElement>} */
  #rendered = new Map();
  /** @type {Set<number>} */
  #lit = new Set();
  #picked = -1;

  /** @param {string} name For its class and the ids of its rows. @param {string} label @param {Rows} rows */
  constructor(name, label, rows) {
    this.name = name;
    this.rows = rows;
    this.chunks = Array.from({ length: Math.ceil(rows.count / CHUNK_ROWS) }, (_, chunk) => this.#standIn(chunk));
    const attributes = { class: `listing ${name}`, role: "listbox", "aria-label": label, tabindex: "0" };
    this.element = html("div", attributes, this.chunks);
    Listing.of.set(this.element, this);
    this.element.addEventListener("keydown", (event) => this.#press(event));
    this.observer = new IntersectionObserver((entries) => this.#approach(entries), {
      root: this.element,
      rootMargin: "800px",
    });
    for (const [index, chunk] of this.chunks.entries()) {
      if (rows.count <= EAGER_ROWS) this.#render(index);
      else this.observer.observe(chunk);
    }
  }

  /** @param {number} picked -1 for none. @param {number[]} lit */
  mark(picked, lit = []) {
    [this.#picked, this.#lit] = [picked, new Set(lit)];
    for (const [index, row] of this.#rendered) this.#paint(index, row);
    if (picked < 0) this.element.removeAttribute("aria-activedescendant");
    else this.element.setAttribute("aria-activedescendant", `${this.name}-${picked}`);
  }

  /** Scrolls to a row, unless it is in view. @param {number} index @param {number} depth */
  reveal(index, depth = 0.35) {
    const [row, pane] = [this.#boundsOf(index), this.element.getBoundingClientRect()];
    if (row && (row.top < pane.top - 1 || row.bottom > pane.bottom + 1)) this.scrollTo(index, depth);
  }

  /** @param {number} index @param {number} depth Where to put the row, from 0 at the top to 1 at the bottom. */
  scrollTo(index, depth) {
    const [row, pane] = [this.#boundsOf(index), this.element.getBoundingClientRect()];
    if (row) this.element.scrollTop += row.top - pane.top - depth * Math.max(0, pane.height - row.height);
  }

  /** Its neighbours are drawn too, or it would move when they are. @param {number} index */
  #boundsOf(index) {
    for (const offset of [-1, 0, 1]) this.#render(Math.floor(index / CHUNK_ROWS) + offset);
    return this.#rendered.get(index)?.getBoundingClientRect();
  }

  /** @param {number} chunk */
  #indices(chunk) {
    const first = chunk * CHUNK_ROWS;
    return Array.from({ length: Math.min(CHUNK_ROWS, this.rows.count - first) }, (_, offset) => first + offset);
  }

  /** @param {number} chunk */
  #standIn(chunk) {
    const texts = this.#indices(chunk).map(this.rows.text);
    return html("div", { class: "stand-in", "data-chunk": chunk, style: `--rows: ${texts.length}` }, texts.join("\n"));
  }

  /** @param {IntersectionObserverEntry[]} entries */
  #approach(entries) {
    for (const { isIntersecting, target } of entries) {
      if (isIntersecting) this.#render(Number(target.getAttribute("data-chunk")));
    }
  }

  /** @param {number} chunk */
  #render(chunk) {
    const element = this.chunks[chunk];
    if (!element?.classList.contains("stand-in")) return;
    element.classList.remove("stand-in");
    this.observer.unobserve(element);
    const rows = this.#indices(chunk).map((index) => {
      const row = this.rows.render(index);
      Object.assign(row, { id: `${this.name}-${index}`, role: "option", onclick: () => this.rows.pick(index) });
      this.#rendered.set(index, row);
      this.#paint(index, row);
      return row;
    });
    refill(element, rows);
  }

  /** @param {number} index @param {HTMLElement} row */
  #paint(index, row) {
    row.classList.toggle("lit", this.#lit.has(index));
    row.ariaSelected = String(index === this.#picked);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const step = KEY_STEPS[event.key];
    if (step === undefined || this.rows.count === 0) return;
    event.preventDefault();
    const from = this.#picked >= 0 ? this.#picked : this.firstInView() - Math.sign(step);
    const index = Math.max(0, Math.min(this.rows.count - 1, from + step));
    this.reveal(index, step > 0 ? 1 : 0);
    this.rows.pick(index);
  }

  firstInView() {
    const { top } = this.element.getBoundingClientRect();
    const below = [...this.#rendered].filter(([, row]) => row.getBoundingClientRect().top >= top - 1);
    return below.reduce((first, [index]) => Math.min(first, index), this.rows.count - 1);
  }
}
