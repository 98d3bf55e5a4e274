// What the profile changed: the verdicts that differ from those of the build without it, and each function's size in both.

import { functionNamed, report, sum } from "./data.js";
import { siteCell, verdictCell } from "./decisions.js";
import { counted, grouped, html } from "./dom.js";
import { card, countOf, functionLink, table } from "./widgets.js";

/** @import { Flip, Sizes } from "./data.js" */
/** @import { View } from "./route.js" */

/** @param {Flip[]} flips */
function flipsCard(flips) {
  /** A narrow screen has no headings. @param {"with" | "without"} side */
  const cell = (side) => (/** @type {Flip} */ flip) => [html("span", "side", `${side}: `), ...verdictCell(flip[side])];
  const rows = table(
    [
      ["Count", "number", (it) => countOf(it.with)],
      ["Source", "", (it) => siteCell(it.with)],
      ["Pass", "name", (it) => it.with.pass],
      ["Without the profile", "verdict half", cell("without")],
      ["With it", "verdict half", cell("with")],
    ],
    flips,
    20,
  );
  const about = `It changed ${counted(flips.length, "verdict")}, hottest first.`;
  return card("What the profile changed", about, flips.length > 0 && html("div", "verdicts", rows));
}

/** @param {Sizes[]} sizes */
function sizesCard(sizes) {
  /** @param {Sizes} it */
  const growth = (it) => it.with - it.without;
  const changed = sizes.filter(growth).sort((a, b) => Math.abs(growth(b)) - Math.abs(growth(a)));
  /** @param {number} size */
  const amount = (size) => (size > 0 ? grouped(size) : "none left");
  /** @param {Sizes} it */
  const share = ({ name }) => (functionNamed.get(name)?.isWritten ? functionNamed.get(name)?.share : "");
  const rows = table(
    [
      ["Function", "", ({ name }) => (functionNamed.has(name) ? functionLink(name) : html("span", "name", name))],
      ["Work", "number", share],
      ["Without", "number", (it) => amount(it.without)],
      ["With", "number", (it) => amount(it.with)],
      ["Change", "number", (it) => `${growth(it) < 0 ? "−" : "+"}${grouped(Math.abs(growth(it)))}`],
    ],
    changed,
    20,
  );
  const [before, after] = [sum(sizes, (it) => it.without), sum(sizes, (it) => it.with)].map(grouped);
  const about = `The program's size went from ${before} to ${after}. Work is a function's share before any pass.`;
  return card("Sizes", about, changed.length > 0 && rows);
}

/** @returns {View} */
export function changesView() {
  const { verdicts = [], sizes = [] } = report.changes ?? {};
  return { element: html("div", "page", flipsCard(verdicts), sizesCard(sizes)) };
}
