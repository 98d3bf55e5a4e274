// The source, with each line's heat, branches, call targets and verdicts, and all about the picked line beside it.

import { functionNamed, groupBy, heatOf, isMeasured, largest, report, sum } from "./data.js";
import { counted, grouped, html, percent, refill } from "./dom.js";
import { endsUpIn, loweredInto } from "./history.js";
import { Listing } from "./listing.js";
import { adjust, lineParam } from "./route.js";
import { coloured, sourceLines } from "./syntax.js";
import {
  button,
  chooser,
  functionLink,
  HEAT_WORDS,
  heatCell,
  lineLink,
  marked,
  meter,
  outcomeBadge,
  verdictNote,
} from "./widgets.js";

/** @import { Branch, Func, IndirectCall, Line } from "./data.js" */
/** @import { Child } from "./dom.js" */
/** @import { View } from "./route.js" */
/** @typedef {ReturnType<typeof readFile>} Annotated */

const MAX_INDENT = 24;
const MAX_BADGES = 8;
const MAX_NOTES = 40;

const hottestCount = largest(report.files, (file) => largest(file.lines, ([, count]) => count));

/** @type {Annotated[]} */
const annotatedFiles = [];

/** @param {number} file */
function readFile(file) {
  const { text, lines, branches, targets } = report.files[file];
  /** @template {{line: number, column: number}} T @param {T[]} items */
  const byLine = (items) =>
    groupBy(
      items.toSorted((a, b) => a.column - b.column),
      (item) => item.line,
    );
  const verdicts = byLine(report.verdicts.filter((verdict) => verdict.file === file));
  return {
    lines: sourceLines(text),
    counts: new Map(lines.map(([line, peak, first, isEstimate]) => [line, { peak, first, isEstimate }])),
    branches: byLine(branches),
    calls: byLine(targets),
    verdicts,
  };
}

/** @param {number} file */
function annotated(file) {
  annotatedFiles[file] ??= readFile(file);
  return annotatedFiles[file];
}

/** @param {Line} at */
function textOf({ file, line }) {
  return (annotated(file).lines[line - 1] ?? []).map(([, text]) => text).join("");
}

/** @param {number} file @param {(line: number) => void} pick @param {(line: number) => Child} [remarks] */
export function sourceListing(file, pick, remarks) {
  const { lines, counts } = annotated(file);
  /** @param {number} index */
  function render(index) {
    const line = index + 1;
    const { peak, isEstimate } = counts.get(line) ?? {};
    const style = `--indent: ${Math.min(MAX_INDENT, textOf({ file, line }).search(/\S|$/))}ch`;
    return html(
      "div",
      `row ${peak === undefined ? "" : heatOf(peak)}`,
      html("span", "gutter", String(line)),
      hottestCount > 0 && heatCell(peak, hottestCount, isEstimate),
      html("span", { class: "text", style }, coloured(lines[index]), remarks?.(line)),
    );
  }
  return new Listing("source", report.files[file].path, {
    count: lines.length,
    text: (index) => textOf({ file, line: index + 1 }),
    pick: (index) => pick(index + 1),
    render,
  });
}

/** The arms by where they lead, busiest first. @param {Branch} branch */
function branchShares({ line, arms }) {
  const shares = [...groupBy(arms, (arm) => arm.line)].map(([to, same]) => ({
    name: to === 0 ? "the end" : to === line ? "this line" : `line ${to}`,
    count: sum(same, (arm) => arm.count),
  }));
  const apart = arms.map(({ count }, index) => ({ name: `arm ${index + 1}`, count }));
  return (shares.length > 1 ? shares : apart).sort((a, b) => b.count - a.count);
}

/** @param {IndirectCall} call */
function targetShares(call) {
  return call.targets.toSorted((a, b) => b.count - a.count);
}

/** @param {string} kind @param {string} sign @param {{name: string, count: number}[]} shares */
function sharesBadge(kind, sign, shares) {
  const total = sum(shares, (share) => share.count);
  const words = shares.slice(0, 2).map(({ name, count }) => `${percent(count, total)} ${name}`);
  return total > 0 && html("span", `badge ${kind}`, `${sign} ${words.join(" · ")}${shares.length > 2 ? " …" : ""}`);
}

/** Equal verdicts share a badge. A function that is left as it is needs none. @param {Line} at @param {string} only */
function lineBadges({ file, line }, only) {
  const { branches, calls, verdicts } = annotated(file);
  const wanted = (verdicts.get(line) ?? []).filter(
    (it) => only === it.pass || (!only && (it.applied || !it.isAboutFunction)),
  );
  const alike = groupBy(wanted, (it) => `${it.subject ?? it.unnamed.split(" ")[1]} ${it.outcome}`);
  const badges = [
    ...[...alike].map(([text, same]) => outcomeBadge(same[0], same.length > 1 ? `${text} ×${same.length}` : text)),
    ...(only ? [] : (branches.get(line) ?? [])).map((it) => sharesBadge("branch", "↳", branchShares(it))),
    ...(only ? [] : (calls.get(line) ?? [])).map((it) => sharesBadge("targets", "→", targetShares(it))),
  ].filter((badge) => badge);
  const more = badges.length > MAX_BADGES && html("span", "badge plain", `${badges.length - MAX_BADGES} more`);
  return badges.length > 0 && html("span", "remarks", badges.slice(0, MAX_BADGES), more);
}

/** @param {string} title @param {{name: string, count: number}[]} shares */
function sharesNote(title, shares) {
  const total = sum(shares, (share) => share.count);
  const rows = shares.slice(0, MAX_NOTES).map(({ name, count }) => {
    const label = functionNamed.has(name) ? functionLink(name) : html("span", {}, name);
    const figures = [percent(count, total), grouped(count)].map((text) => html("span", "number", text));
    return html("div", "share", label, meter(count / (total || 1), "saved"), figures);
  });
  return html("div", "note", html("div", "about", title), rows);
}

/** @param {string} title @param {Func[]} functions @param {Line} at @param {string} [stage] */
function codeNote(title, functions, { file, line }, stage) {
  const links = functions.slice(0, MAX_NOTES).flatMap((func) => [" ", functionLink(func.name, { stage, file, line })]);
  return functions.length > 0 && html("p", "links", title, links);
}

/** @param {Line} at */
function lineDetails(at) {
  const { counts, branches, calls, verdicts } = annotated(at.file);
  const { peak: count, first: starts, isEstimate } = counts.get(at.line) ?? {};
  const about = isEstimate ? "an estimated " : "";
  const [first, last] = [loweredInto(at), endsUpIn(at)];
  const notes = [
    ...(verdicts.get(at.line) ?? []).map((it) => () => verdictNote(it)),
    ...(branches.get(at.line) ?? []).map(
      (it) => () => sharesNote(`The branch at column ${it.column} went to`, branchShares(it)),
    ),
    ...(calls.get(at.line) ?? []).map(
      (it) => () => sharesNote(`The call at column ${it.column} reached`, targetShares(it)),
    ),
  ];
  const heat =
    isMeasured &&
    count !== undefined &&
    html("span", `badge heat ${heatOf(count)}`, HEAT_WORDS[heatOf(count)], isEstimate && ", by estimate");
  return [
    html("h2", {}, `Line ${at.line} `, heat),
    starts !== undefined && html("p", "about", `Reached ${about}${counted(starts, "time")}.`),
    count !== undefined &&
      count !== starts &&
      html("p", "about", `Its hottest statement ran ${about}${counted(count, "time")}.`),
    codeNote("IR as lowered:", first, at),
    codeNote("Final code:", last, at, "last"),
    first.length > 0 && last.length === 0 && html("p", "about", "No instruction of this line is left."),
    first.length === 0 && notes.length === 0 && html("p", "about", "This line has no code."),
    ...notes.slice(0, MAX_NOTES).map((note) => note()),
    notes.length > MAX_NOTES && html("p", "about", `And ${notes.length - MAX_NOTES} more; see Decisions.`),
  ];
}

function hottestLines() {
  const rows = report.hottestLines.map((at) => {
    const count = marked(grouped(at.count), annotated(at.file).counts.get(at.line)?.isEstimate ?? false);
    const heading = html("div", "spread", lineLink(at), html("span", "number", count));
    return html("div", "hot-line", heading, html("code", {}, textOf(at).trim().slice(0, 200)));
  });
  const hint = html("p", "about", "Pick a line to see the reasons for its verdicts, and its code.");
  return [html("h2", {}, rows.length > 0 ? "Hottest lines" : "No line is picked"), hint, ...rows];
}

/** @returns {View} */
export function sourceView() {
  const paths = report.files.map((file, index) => /** @type {[string, string]} */ ([String(index), file.path]));
  const files = chooser("File", paths, (file) => adjust({ file, line: undefined }));
  const passes = [...new Set(report.verdicts.map((verdict) => verdict.pass))].sort();
  const choices = passes.map((pass) => /** @type {[string, string]} */ ([pass, `Only ${pass}`]));
  const only = chooser("Remarks", [["", "All remarks"], ...choices, ["-", "No remarks"]], (pass) => adjust({ pass }));
  const [pane, details] = [html("div", "pane"), html("aside", "details")];
  let [at, shown] = [{ file: 0, line: 0 }, ""];
  /** @type {Listing} */
  let listing;
  /** @param {number} direction */
  const stepHot = (direction) => {
    const hot = report.files[at.file].lines.filter(([, count]) => heatOf(count) === "hot").map(([line]) => line);
    const line =
      direction > 0 ? (hot.find((it) => it > at.line) ?? hot[0]) : (hot.findLast((it) => it < at.line) ?? hot.at(-1));
    if (line) adjust({ line });
  };
  const keys = { n: () => stepHot(1), p: () => stepHot(-1), Escape: () => adjust({ line: undefined }) };
  const steps = isMeasured && [
    button("↑ Hot", "Previous hot line (p)", keys.p),
    button("↓ Hot", "Next hot line (n)", keys.n),
  ];
  const element = html(
    "div",
    "workspace",
    html("div", "toolbar", files, only, steps),
    html("div", "panes source-view", pane, details),
  );
  /** @param {URLSearchParams} params */
  function show(params) {
    at = lineParam(params);
    const [{ file }, pass] = [at, params.get("pass") ?? ""];
    [files.value, only.value] = [String(file), pass];
    if (shown !== `${file} ${pass}`) {
      shown = `${file} ${pass}`;
      /** @param {number} line */
      const remarks = (line) => lineBadges({ file, line }, pass);
      listing = sourceListing(file, (line) => adjust({ line }), remarks);
      refill(pane, listing.element);
    }
    listing.mark(at.line - 1);
    listing.reveal(at.line - 1);
    refill(details, at.line > 0 ? lineDetails(at) : hottestLines());
  }
  return { element, show, keys };
}
