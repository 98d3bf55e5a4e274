// Every verdict in one table, hottest first, to filter and search.

import { report } from "./data.js";
import { counted, html, prose, refill } from "./dom.js";
import { adjust } from "./route.js";
import { chooser, countOf, lineLink, outcomeBadge, outcomeKind, subjectOf, table } from "./widgets.js";

/** @import { Verdict } from "./data.js" */
/** @import { View } from "./route.js" */

/** @param {Verdict[]} verdicts */
function verdictTable(verdicts) {
  return table(
    [
      ["Count", "number", countOf],
      ["Source", "", (it) => [lineLink(it), html("div", "about name", it.writtenIn)]],
      ["Pass", "name", (it) => it.pass],
      ["Verdict", "verdict", (it) => [subjectOf(it), " ", outcomeBadge(it), html("p", "reason", prose(it.reason))]],
    ],
    verdicts,
    100,
  );
}

/** @returns {View} */
export function decisionsView() {
  const passes = [...new Set(report.verdicts.map((verdict) => verdict.pass))].sort();
  const choices = passes.map((pass) => /** @type {[string, string]} */ ([pass, pass]));
  const pass = chooser("Pass", [["", "Every pass"], ...choices], (value) => adjust({ pass: value }));
  /** @type {[string, string][]} */
  const answers = [
    ["", "Every outcome"],
    ["applied", "✓ Applied"],
    ["refused", "✕ Refused"],
    ["plain", "– Left as it is"],
  ];
  const outcome = chooser("Outcome", answers, (value) => adjust({ outcome: value }));
  const label = "Search names and reasons";
  const search = html("input", { type: "search", "aria-label": label, placeholder: label });
  search.addEventListener("input", () => adjust({ search: search.value }));
  const [total, results] = [html("span", { class: "about", role: "status" }), html("section", "card")];
  /** @param {URLSearchParams} params */
  function show(params) {
    for (const [name, control] of Object.entries({ pass, outcome, search })) control.value = params.get(name) ?? "";
    const words = search.value.toLowerCase().split(" ");
    const found = report.verdicts.filter((it) => {
      const text = `${it.subject ?? ""} ${it.writtenIn} ${it.outcome} ${it.reason}`.toLowerCase();
      const isChosen = ["", it.pass].includes(pass.value) && ["", outcomeKind(it)].includes(outcome.value);
      return isChosen && words.every((word) => text.includes(word));
    });
    total.textContent = counted(found.length, "verdict");
    refill(results, found.length > 0 ? verdictTable(found) : html("p", "about", "There is no such decision."));
  }
  const toolbar = html("div", "toolbar", pass, outcome, search, total);
  const element = html(
    "div",
    "workspace",
    toolbar,
    html("div", { class: "scroller", tabindex: "-1" }, html("div", "page", results)),
  );
  return { element, show, keys: { "/": () => search.focus() } };
}
