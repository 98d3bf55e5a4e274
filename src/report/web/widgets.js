// The small parts that several views share.

import { report } from "./data.js";
import { brief, grouped, html, prose } from "./dom.js";
import { address } from "./route.js";

/** @import { Line, Verdict } from "./data.js" */
/** @import { Child } from "./dom.js" */
/** @import { Params } from "./route.js" */

export const HEAT_WORDS = { hot: "hot", warm: "warm", cold: "cold", never: "never ran" };

/** @param {string} title @param {Child} about @param {Child[]} children */
export function card(title, about, ...children) {
  return html("section", "card", html("h2", {}, title), about && html("p", "about", about), ...children);
}

/** @param {string} figure @param {boolean} isEstimate */
export function marked(figure, isEstimate) {
  return isEstimate ? `≈${figure}` : figure;
}

/** @param {Verdict} verdict */
export function countOf({ count, isEstimate }) {
  return count === null ? "" : marked(grouped(count), isEstimate);
}

/** @param {Line} at */
export function lineName({ file, line }) {
  return `${report.files[file].path.split("/").at(-1)}:${line}`;
}

/** @param {Line} at */
export function lineLink(at, text = lineName(at)) {
  return html("a", { href: address("source", { file: at.file, line: at.line }) }, text);
}

/** @param {string} name @param {Params} params */
export function functionLink(name, params = {}) {
  return html("a", { class: "name", href: address("pipeline", { function: name, ...params }) }, name);
}

/** @param {number} share From 0 to 1. */
export function meter(share, kind = "") {
  return html("span", "meter", html("span", { class: kind, style: `width: ${100 * share}%` }));
}

/** A count, on a bar as long as its logarithm. @param {number | undefined} count @param {number} peak */
export function heatCell(count, peak, isEstimate = false) {
  if (count === undefined) return html("span", "count");
  const style = `--share: ${(100 * Math.log1p(count)) / Math.log1p(peak || 1)}%`;
  return html("span", { class: "count", style, title: grouped(count) }, marked(brief(count), isEstimate));
}

/** Leaving a function or a loop as it is is no refusal. @param {Verdict} verdict */
export function outcomeKind(verdict) {
  if (verdict.applied) return "applied";
  return verdict.isAboutFunction || ["left as it is", "not considered"].includes(verdict.outcome) ? "plain" : "refused";
}

/** With a sign as well as a colour. @param {Verdict} verdict */
export function outcomeBadge(verdict, text = verdict.outcome) {
  const kind = outcomeKind(verdict);
  const sign = { applied: "✓", refused: "✕", plain: "–" }[kind];
  return html("span", { class: `badge ${kind}`, title: verdict.reason }, `${sign} ${text}`);
}

/** @param {Verdict} verdict */
export function subjectOf(verdict) {
  return verdict.subject === null ? verdict.unnamed : html("code", {}, verdict.subject);
}

/** A verdict in full, with the numbers on both sides of its test. @param {Verdict} verdict */
export function verdictNote(verdict) {
  const count = verdict.count === null ? "" : `, count ${countOf(verdict)}`;
  const numbers = Object.entries(verdict.numbers).map(([key, value]) =>
    html("span", {}, `${key.replaceAll("_", " ")} `, html("b", {}, value === null ? "∞" : precise(value))),
  );
  return html(
    "div",
    "note",
    html("div", {}, subjectOf(verdict), " ", outcomeBadge(verdict)),
    html("p", "reason", prose(verdict.reason)),
    html("div", "numbers", html("span", {}, `${verdict.pass}, column ${verdict.column}${count}`), numbers),
    verdict.slots.length > 0 &&
      html("a", { href: address("frames", { function: verdict.writtenIn }) }, "See the frame"),
  );
}

/** @param {number} value */
function precise(value) {
  return Math.abs(value) >= 1 ? grouped(value) : String(Number(value.toPrecision(2)));
}

/** @param {[key: string, text: string][]} entries */
export function legend(entries) {
  const entry = entries.map(([key, text]) => html("span", {}, html("i", `key ${key}`), text));
  return html("div", "legend", entry);
}

/**
 * Puts the first items into `parent`, and returns a button that adds more.
 * @template T @param {Element} parent @param {T[]} items @param {number} size @param {(item: T) => Node} render
 */
export function paged(parent, items, size, render) {
  let shown = 0;
  const button = html("button", { class: "more", type: "button", click: showMore });
  function showMore() {
    parent.append(...items.slice(shown, shown + size).map(render));
    shown += size;
    button.dataset.pages = String(shown / size);
    button.hidden = shown >= items.length;
    button.textContent = `Show more (${grouped(items.length - shown)} left)`;
  }
  showMore();
  return button;
}

/**
 * @template T
 * @param {[heading: string, kind: string, cell: (item: T) => Child][]} columns
 * @param {T[]} items
 * @param {number} size How many rows to show at a time.
 */
export function table(columns, items, size) {
  const headings = columns.map(([heading, kind]) => html("th", { class: kind, scope: "col" }, heading));
  const body = html("tbody", {});
  /** @param {T} item */
  const cells = (item) => columns.map(([, kind, cell]) => html("td", kind, cell(item)));
  const more = paged(body, items, size, (item) => html("tr", {}, cells(item)));
  return html("div", "table", html("table", {}, html("thead", {}, html("tr", {}, headings)), body), more);
}

/** @param {string} name */
export function noSuchFunction(name) {
  return card("No such function", ["This program has none called ", html("code", {}, name), ". Press f to find one."]);
}

/** @param {string} label @param {[value: string, text: string][]} options @param {(value: string) => void} choose */
export function chooser(label, options, choose) {
  const choices = options.map(([value, text]) => new Option(text, value));
  const select = html("select", { "aria-label": label, change: () => choose(select.value) }, choices);
  return select;
}

/** @param {string} text @param {string} title @param {() => void} click */
export function button(text, title, click) {
  return html("button", { type: "button", title, click }, text);
}
