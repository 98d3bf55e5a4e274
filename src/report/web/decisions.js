// Every verdict in one table, hottest first, to filter and search.

import { report } from "./data.js";
import { counted, html, prose, refill } from "./dom.js";
import { adjust } from "./route.js";
import { chooser, countOf, lineLink, outcomeBadge, outcomeKind, subjectOf, table } from "./widgets.js";

/** @import { Verdict } from "./data.js" */
/** @import { View } from "./route.js" */

/** @param {Verdict} verdict */
export function siteCell(verdict) {
  return [lineLink(verdict), html("div", "about name", verdict.writtenIn)];
}

/** @param {Verdict} verdict */
export function verdictCell(verdict) {
  return [subjectOf(verdict), " ", outcomeBadge(verdict), html("p", "reason", prose(verdict.reason))];
}

/** @param {Verdict[]} verdicts */
function verdictTable(verdicts) {
  return table(
    [
      ["Count", "number", countOf],
      ["Source", "", siteCell],
      ["Pass", "name", (it) => it.pass],
      ["Verdict", "verdict", verdictCell],
    ],
    verdicts,
    100,
  );
}

/** @param {Verdict} verdict */
function searchedText({ file, line, pass, subject, unnamed, writtenIn, outcome, reason }) {
  return [`${report.files[file].path}:${line}`, pass, subject ?? unnamed, writtenIn, outcome, reason]
    .join(" ")
    .toLowerCase();
}

/** A chooser for the parameter of this name. @param {string} name @param {[string, string][]} choices */
function filterBy(name, choices) {
  const label = name[0].toUpperCase() + name.slice(1);
  return chooser(label, [["", `Every ${name}`], ...choices], (value) => adjust({ [name]: value }));
}

/** @returns {View} */
export function decisionsView() {
  const files = [...new Set(report.verdicts.map((verdict) => verdict.file))].sort((a, b) => a - b);
  const passes = [...new Set(report.verdicts.map((verdict) => verdict.pass))].sort();
  const file = filterBy(
    "file",
    files.map((it) => [String(it), report.files[it].path]),
  );
  const pass = filterBy(
    "pass",
    passes.map((it) => [it, it]),
  );
  const outcome = filterBy("outcome", [
    ["applied", "✓ Applied"],
    ["refused", "✕ Refused"],
    ["plain", "– Left as it is"],
  ]);
  const label = "Search files, names and reasons";
  const search = html("input", { type: "search", "aria-label": label, placeholder: label });
  search.addEventListener("input", () => adjust({ search: search.value }));
  const [total, results] = [html("span", { class: "about", role: "status" }), html("section", "card verdicts")];
  /** @param {URLSearchParams} params */
  function show(params) {
    for (const [name, control] of Object.entries({ file, pass, outcome, search }))
      control.value = params.get(name) ?? "";
    const words = search.value.toLowerCase().split(" ");
    const found = report.verdicts.filter((it) => {
      const [text, own] = [searchedText(it), [String(it.file), it.pass, outcomeKind(it)]];
      const isChosen = [file, pass, outcome].every(({ value }, index) => value === "" || value === own[index]);
      return isChosen && words.every((word) => text.includes(word));
    });
    total.textContent = counted(found.length, "verdict");
    refill(results, found.length > 0 ? verdictTable(found) : html("p", "about", "There is no such decision."));
  }
  const toolbar = html("div", "toolbar", files.length > 1 && file, pass, outcome, search, total);
  const element = html(
    "div",
    "workspace",
    toolbar,
    html("div", { class: "scroller", tabindex: "-1" }, html("div", "page", results)),
  );
  return { element, show, keys: { "/": () => search.focus() } };
}
