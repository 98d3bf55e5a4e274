// What the profile changed: the verdicts that differ from those of the build without it, and each function in both.

import { functionNamed, report, sum } from "./data.js";
import { siteCell, verdictCell } from "./decisions.js";
import { counted, grouped, html } from "./dom.js";
import { card, countOf, functionLink, marked, table } from "./widgets.js";

/** @import { Compared, Compiled, Flip } from "./data.js" */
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

/** @param {Compared[]} functions */
function functionsCard(functions) {
  /** @param {Compiled} it */
  const size = (it) => it?.size ?? 0;
  /** @param {Compared} it */
  const growth = (it) => size(it.with) - size(it.without);
  /** @param {Compiled} it */
  const amount = (it) => (it ? grouped(it.size) : "none left");
  /** @param {Compiled} it */
  const work = (it) => it?.share && marked(it.share, it.isEstimate);
  const rows = table(
    [
      ["Function", "", ({ name }) => (functionNamed.has(name) ? functionLink(name) : html("span", "name", name))],
      ["Work without", "number", (it) => work(it.without)],
      ["Work with", "number", (it) => work(it.with)],
      ["Size without", "number", (it) => amount(it.without)],
      ["Size with", "number", (it) => amount(it.with)],
      ["Change", "number", (it) => growth(it) !== 0 && `${growth(it) < 0 ? "−" : "+"}${grouped(Math.abs(growth(it)))}`],
    ],
    functions.toSorted((a, b) => Math.abs(growth(b)) - Math.abs(growth(a))),
    20,
  );
  const [before, after] = [sum(functions, (it) => size(it.without)), sum(functions, (it) => size(it.with))].map(
    grouped,
  );
  const about =
    `The program's size went from ${before} to ${after}. Work is a function's share after the last pass, as each ` +
    "build has it: the one without the profile could only guess.";
  return card("Work and size", about, rows);
}

/** @returns {View} */
export function changesView() {
  const { verdicts = [], functions = [] } = report.changes ?? {};
  return { element: html("div", "page", flipsCard(verdicts), functionsCard(functions)) };
}
