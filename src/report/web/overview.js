// The overview: whether the profile can be trusted, where the work is, and what each pass bought.

import { callGraphCard } from "./calls.js";
import { byWork, groupBy, isMeasured, largest, report, sum, totalWork } from "./data.js";
import { brief, counted, grouped, html, percent } from "./dom.js";
import { healthCard } from "./health.js";
import { histogramCard } from "./histogram.js";
import { address } from "./route.js";
import { card, functionLink, lineLink, marked, meter, table } from "./widgets.js";

/** @import { Pass } from "./data.js" */
/** @import { View } from "./route.js" */

/** @returns {View} */
export function overviewView() {
  const { profile } = report;
  const left = html("div", "column", profile && isMeasured && histogramCard(profile), hottestCard());
  const cards = html("div", "columns", left, html("div", "column", passesCard()));
  return { element: html("div", "page", healthCard(), cards, callGraphCard()) };
}

function hottestCard() {
  const functions = byWork.filter((func) => func.isWritten && func.work > 0);
  const most = largest(functions, (func) => func.work);
  const rows = table(
    [
      ["Function", "", (func) => functionLink(func.name)],
      ["Work", "number", (func) => marked(func.share, !func.isMeasured)],
      ["", "bar", (func) => meter(func.work / most, "hot")],
      ["Entries", "number", (func) => marked(grouped(func.entries), !func.isMeasured)],
      ["Source", "", (func) => lineLink(func)],
    ],
    functions,
    8,
  );
  const about = isMeasured ? "Each one's own work, before any pass." : "By an estimate of each one's own work.";
  return card("Hottest functions", about, rows);
}

/** What each pass did to the size and the work of the whole program. */
function passEffects() {
  const steps = byWork.flatMap((func) =>
    func.stages.map(({ pass, size, work }, index) => ({
      pass,
      size: size - (func.stages[index - 1]?.size ?? 0),
      work: func.isMeasured === isMeasured ? work - (func.stages[index - 1]?.work ?? 0) : 0,
    })),
  );
  const byPass = groupBy(steps, (step) => step.pass);
  return report.passes.flatMap((pass) => {
    const own = byPass.get(pass.name) ?? [];
    const [size, work] = [sum(own, (step) => step.size), sum(own, (step) => step.work)];
    return own.length > 0 ? [{ ...pass, changes: own.length, size, work }] : [];
  });
}

function passesCard() {
  const effects = passEffects();
  const most = largest(effects, (effect) => Math.abs(effect.work)) || 1;
  const deciding = new Set(report.verdicts.map((verdict) => verdict.pass));
  /** @param {number} change @param {string} amount */
  const signed = (change, amount) => (change === 0 ? "" : `${change < 0 ? "−" : "+"}${amount}`);
  /** @param {Pass} pass */
  const named = ({ name, family, about }) =>
    deciding.has(family)
      ? html("a", { class: "name", title: about, href: address("decisions", { pass: family }) }, name)
      : html("span", { class: "name", title: about }, name);
  const rows = table(
    [
      ["Pass", "", named],
      ["Changes", "number", (it) => grouped(it.changes)],
      ["Size", "number", (it) => signed(it.size, grouped(Math.abs(it.size)))],
      [
        "Work",
        "number",
        (it) => signed(Math.trunc((1000 * it.work) / (totalWork || 1)), percent(Math.abs(it.work), totalWork)),
      ],
      ["", "bar", (it) => meter(Math.abs(it.work) / most, it.work < 0 ? "saved" : "spent")],
    ],
    effects,
    100,
  );
  const [before, after] = [totalWork, totalWork + sum(effects, (effect) => effect.work)];
  const about =
    `By the compiler's own measure, the work went from ${brief(before)} to ${brief(after)} instructions, in ` +
    `${counted(
      sum(effects, (effect) => effect.changes),
      "change",
    )} to functions. A pass often pays through those after it.`;
  return card("What each pass bought", about, effects.length > 0 && rows);
}
