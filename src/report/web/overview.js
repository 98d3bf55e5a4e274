// The overview: whether the profile can be trusted, where the work is, and what each pass bought.

import { callGraphCard } from "./calls.js";
import { byWork, groupBy, isMeasured, largest, report, sum, totalWork, workOf } from "./data.js";
import { brief, counted, grouped, html, percent, prose } from "./dom.js";
import { histogramCard } from "./histogram.js";
import { address } from "./route.js";
import { card, functionLink, lineLink, meter, table } from "./widgets.js";

/** @import { Profile } from "./data.js" */
/** @import { Child } from "./dom.js" */
/** @import { View } from "./route.js" */

const MAX_NAMES = 12;

/** @returns {View} */
export function overviewView() {
  const { profile } = report;
  const left = html("div", "column", profile && isMeasured && histogramCard(profile), hottestCard());
  const cards = html("div", "columns", left, html("div", "column", passesCard()));
  return { element: html("div", "page", healthCard(), cards, callGraphCard()) };
}

function healthCard() {
  const { profile } = report;
  const written = byWork.filter((func) => func.isWritten);
  const applied = report.verdicts.filter((verdict) => verdict.applied).length;
  const ran = written.filter((func) => func.isMeasured && func.peak > 0).length;
  const figures = [
    profile && figure(percent(profile.matched, 1), "of the profile matches"),
    profile && figure(grouped(profile.runs), `${profile.kind} ${profile.runs === 1 ? "run" : "runs"}`),
    profile && figure(`${grouped(ran)} of ${grouped(written.length)}`, "functions ran"),
    figure(`${grouped(applied)} of ${grouped(report.verdicts.length)}`, "verdicts were yes"),
    figure(grouped(sum(byWork, (func) => func.bytes)), "bytes of machine code"),
  ];
  const none = "There is no profile, so all counts are estimates. `kelvin pgo --report` makes one and shows it.";
  const findings = profile ? healthFindings(profile) : [finding(false, prose(none))];
  return card("Profile health", null, html("div", "figures", figures), findings);
}

/** @param {Profile} profile */
function healthFindings(profile) {
  const unmeasured = byWork.filter((func) => func.isWritten && !func.isMeasured).map((func) => func.name);
  const findings = [];
  if (profile.stale.length > 0) {
    findings.push(finding(false, "These ran in training, and have since changed or gone: ", names(profile.stale)));
  }
  if (!isMeasured) {
    findings.push(finding(false, "Nothing that ran in training is in this program, so all counts are estimates."));
  } else if (unmeasured.length > 0) {
    findings.push(finding(false, "These have estimates in place of counts: ", names(unmeasured)));
  }
  return findings.length > 0 ? findings : [finding(true, "Every function has the counts of its present source.")];
}

/** @param {string[]} all */
function names(all) {
  const shown = all.slice(0, MAX_NAMES).flatMap((name, index) => [index > 0 && ", ", html("code", {}, name)]);
  return [...shown, all.length > MAX_NAMES && ` and ${grouped(all.length - MAX_NAMES)} more`, "."];
}

/** @param {boolean} isGood @param {Child[]} words */
function finding(isGood, ...words) {
  const sign = html("span", `badge ${isGood ? "applied" : "refused"}`, isGood ? "✓" : "!");
  return html("p", "finding", sign, " ", ...words);
}

/** @param {string} value @param {string} label */
function figure(value, label) {
  return html("div", "figure", html("b", {}, value), label);
}

function hottestCard() {
  const functions = byWork.filter((func) => func.isWritten && workOf(func) > 0);
  const most = largest(functions, workOf);
  const rows = table(
    [
      ["Function", "", (func) => functionLink(func.name)],
      ["Work", "number", (func) => percent(workOf(func), totalWork)],
      ["", "bar", (func) => meter(workOf(func) / most, "hot")],
      ["Entries", "number", (func) => grouped(func.entries)],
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
  /** @param {{name: string, about: string}} pass */
  const named = ({ name, about }) =>
    deciding.has(name)
      ? html("a", { class: "name", title: about, href: address("decisions", { pass: name }) }, name)
      : html("span", { class: "name", title: about }, name);
  const rows = table(
    [
      ["Pass", "", named],
      ["Changes", "number", (it) => grouped(it.changes)],
      ["Size", "number", (it) => signed(it.size, grouped(Math.abs(it.size)))],
      ["Work", "number", (it) => signed(Math.round(it.work), percent(Math.abs(it.work), totalWork))],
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
