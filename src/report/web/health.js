// Whether the profile can be trusted: how much it holds, and how well it still fits the source.

import { byWork, functionNamed, isMeasured, report, sum } from "./data.js";
import { grouped, html, prose } from "./dom.js";
import { card, functionLink, table } from "./widgets.js";

/** @import { Fit, Training } from "./data.js" */

const NO_PROFILE = "There is no profile, so all counts are estimates. `kelvin pgo --report` makes one and shows it.";
const FROM_IR = "The counts came with the IR, which does not say how they were measured.";
const SAMPLED = "The counts are inferred from samples. They are rough, and code with a count of 0 may have run.";

export function healthCard() {
  const { profile, verdicts } = report;
  const applied = verdicts.filter((verdict) => verdict.applied).length;
  const figures = html(
    "div",
    "figures",
    profile?.training && profileFigures(profile.training),
    figure(`${grouped(applied)} of ${grouped(verdicts.length)}`, "decisions applied"),
    figure(grouped(sum(byWork, (func) => func.bytes)), "bytes of machine code"),
  );
  const untrained = profile ? finding("plain", FROM_IR) : finding("refused", NO_PROFILE);
  return card("Profile health", null, figures, profile?.training ? findings(profile.training) : untrained);
}

/** @param {Training} training */
function profileFigures({ check, runs, samples }) {
  const written = byWork.filter((func) => func.isWritten);
  const ran = written.filter((func) => func.isMeasured && func.peak > 0).length;
  return [
    figure(check.matched, "of the profile matches"),
    figure(grouped(runs), `${samples === null ? "instrumented" : "sampled"} ${runs === 1 ? "run" : "runs"}`),
    samples !== null && figure(grouped(samples), "samples"),
    figure(`${grouped(ran)} of ${grouped(written.length)}`, samples === null ? "functions ran" : "functions were seen"),
  ];
}

/** @param {Training} training */
function findings({ check, samples, shortcoming }) {
  const changed = check.functions.filter((fit) => fit.change !== "unchanged");
  return [
    shortcoming !== null && finding("refused", `${shortcoming[0].toUpperCase()}${shortcoming.slice(1)}.`),
    samples !== null && finding("plain", SAMPLED),
    !isMeasured && finding("refused", "Nothing that ran in training is in this program, so all counts are estimates."),
    changed.length === 0 && finding("applied", "No function has changed since training."),
    changed.length > 0 && finding("refused", "The source has changed since training."),
    changed.length > 0 && changeTable(changed),
  ];
}

/** @param {Fit[]} changed */
function changeTable(changed) {
  /** @param {Fit} fit */
  const present = (fit) => (fit.change === "removed" ? undefined : functionNamed.get(fit.new_name ?? fit.name));
  /** @param {Fit} fit */
  const name = (fit) => {
    const func = present(fit);
    return [
      (!func || fit.new_name) && html("code", {}, fit.name),
      fit.new_name && ", now ",
      func && functionLink(func.name),
    ];
  };
  /** @param {Fit} fit */
  const counts = (fit) => {
    if (!present(fit)?.isMeasured) return present(fit) ? "estimated" : "";
    return fit.change === "renamed" ? "kept" : "inferred";
  };
  return table(
    [
      ["Function", "", name],
      ["Change", "", (fit) => fit.change],
      ["Its counts are", "", counts],
      ["Work in training", "number", (fit) => (fit.blocks > 0 ? fit.share : "")],
      ["Blocks kept", "number", (fit) => (fit.blocks > 0 ? `${fit.blocks_kept} of ${fit.blocks}` : "")],
    ],
    changed,
    6,
  );
}

/** @param {"applied" | "refused" | "plain"} kind @param {string} text */
function finding(kind, text) {
  const sign = html("span", `badge ${kind}`, { applied: "✓", refused: "!", plain: "i" }[kind]);
  return html("p", "finding", sign, " ", prose(text));
}

/** @param {string} value @param {string} label */
function figure(value, label) {
  return html("div", "figure", html("b", {}, value), label);
}
