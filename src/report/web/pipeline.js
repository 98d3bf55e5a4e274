// One function on its way through the passes, beside its source. Picking a line lights its instructions, and back.

import { codeListing } from "./code.js";
import { byWork, functionNamed, isFrom, lineKey, linesOf, report } from "./data.js";
import { counted, html, refill, shortened } from "./dom.js";
import { FlowGraph } from "./flow.js";
import { changesAt, endsUpIn, rowsAt } from "./history.js";
import { address, adjust, currentRoute, lineParam, visit } from "./route.js";
import { sourceListing } from "./source.js";
import { findStage, stageButtons, stageNames, stageSummary } from "./stages.js";
import { button, card, chooser, functionLink, lineName, noSuchFunction } from "./widgets.js";

/** @import { Func, Line, Row } from "./data.js" */
/** @import { Change } from "./history.js" */
/** @import { Listing } from "./listing.js" */
/** @import { View } from "./route.js" */

const MODES = { changes: "Changes", code: "Code", graph: "Graph" };
const MAX_HOSTS = 8;

/** @param {Func} func */
function functionSummary(func) {
  const entries = `${func.isMeasured ? "Entered" : "By estimate, entered"} ${counted(func.entries, "time")}.`;
  if (rowsAt(func, func.stages.length - 1).length > 0) return [entries];
  const lines = new Map(rowsAt(func, 0).flatMap(([, place]) => linesOf(place).map((at) => [lineKey(at), at])));
  const hosts = [...new Set([...lines.values()].flatMap(endsUpIn))];
  if (hosts.length === 0) return [entries, " None of its code is left."];
  const links = hosts.slice(0, MAX_HOSTS).flatMap((host) => [" ", functionLink(host.name, { stage: "last" })]);
  return [entries, " Code from its lines ends up in", ...links, hosts.length > MAX_HOSTS && " …"];
}

/** @param {Func} func @param {number} stage @param {string} mode @returns {Change[]} */
function rowsToShow(func, stage, mode) {
  if (mode === "changes" && stage > 0 && stage < func.stages.length) return changesAt(func, stage);
  return (stage < func.stages.length ? rowsAt(func, stage) : func.assembly).map((row) => ({ row, change: "kept" }));
}

/** The parameters that show another function as the present one is shown. @param {Func} func */
export function pipelineParams(func) {
  const { params } = currentRoute();
  const present = functionNamed.get(params.get("function") ?? "") ?? byWork[0];
  const [names, index] = [stageNames(present), findStage(present, params.get("stage"))];
  const stage = index === 0 ? undefined : index === names.length - 1 ? "last" : names[index];
  return { function: func.name, stage, mode: params.get("mode") ?? undefined, wide: params.get("wide") ?? undefined };
}

class Pipeline {
  func = byWork[0];
  stage = 0;
  isWide = false;
  /** What each part shows, so that it is made again only when that changes. */
  shown = { func: "", code: "", file: -1 };
  /** @type {Change[]} */
  changes = [];
  /** @type {{source?: Listing, code?: Listing, graph?: FlowGraph}} */
  parts = {};
  /** The rows that `n` and `p` step through, and which they have reached. @type {{rows: number[], at: number}} */
  stops = { rows: [], at: 0 };

  keys = {
    "[": () => this.chooseStage(Math.max(0, this.stage - 1)),
    "]": () => this.chooseStage(Math.min(stageNames(this.func).length - 1, this.stage + 1)),
    n: () => this.step(1),
    p: () => this.step(-1),
    Escape: () => adjust({ file: undefined, line: undefined, row: undefined }),
  };

  picker = chooser(
    "Function",
    byWork.map((func) => [func.name, `${shortened(func.name, 48)} (${func.share})`]),
    (name) => visit(address("pipeline", pipelineParams(functionNamed.get(name) ?? this.func))),
  );
  modes = Object.entries(MODES).map(([mode, text]) => button(text, "", () => adjust({ mode, row: undefined })));
  summary = html("span", "about links");
  widen = button("", "Give the code the whole width", () => adjust({ wide: this.isWide ? undefined : 1 }));
  path = html("div", "caption spread");
  caption = html("div", "summary");
  status = html("span", { role: "status" });
  steps = html("div", "modes", button("↑", "Previous (p)", this.keys.p), button("↓", "Next (n)", this.keys.n));
  stages = html("nav", { class: "stages", "aria-label": "Stages" });
  sourcePane = html("div", "pane");
  codePane = html("div", "pane");
  panes = this.assemble();
  body = html("div", "pane");
  element = html("div", "workspace", html("div", "toolbar", this.picker, this.summary, this.widen), this.body);

  assemble() {
    const heading = html("div", "caption spread", this.caption, html("div", "modes", this.modes));
    const code = html("div", "pane", heading, this.codePane, html("div", "status", this.status, this.steps));
    return html("div", "panes pipeline-view", html("div", "pane", this.path, this.sourcePane), this.stages, code);
  }

  /** @param {URLSearchParams} params */
  show(params) {
    const name = params.get("function") ?? byWork[0].name;
    const func = functionNamed.get(name);
    this.isWide = this.panes.classList.toggle("wide", params.has("wide"));
    this.widen.textContent = this.isWide ? "Show source" : "Hide source";
    if (!func) return this.showNone(name);
    if (!this.panes.parentNode) refill(this.body, this.panes);
    [this.func, this.stage] = [func, findStage(func, params.get("stage"))];
    const [at, row] = [lineParam(params), Number(params.get("row") ?? -1)];
    if (this.shown.func !== func.name) this.showFunction();
    this.showSource(at.line > 0 ? at.file : func.file);
    this.showStage(params.get("mode") ?? "changes");
    this.light(at, this.changes[row] ? row : -1);
  }

  /** @param {string} name */
  showNone(name) {
    this.shown.func = this.picker.value = "";
    refill(this.summary);
    refill(this.body, html("div", "page", noSuchFunction(name)));
  }

  showFunction() {
    const { func } = this;
    this.shown.func = this.picker.value = func.name;
    refill(this.summary, functionSummary(func));
    refill(this.stages, stageButtons(func, this.chooseStage));
    this.shown.file = -1;
  }

  /** That of the function, unless the picked line is in another. @param {number} file */
  showSource(file) {
    if (this.shown.file === file) return;
    const { func } = this;
    this.shown.file = file;
    this.parts.source = sourceListing(file, (line) => adjust({ file, line, row: undefined }));
    const back = file !== func.file && button(`Back to ${lineName(func)}`, "Esc", this.keys.Escape);
    refill(this.path, html("span", "name", report.files[file].path), back);
    refill(this.sourcePane, this.parts.source.element);
    if (file === func.file) this.parts.source.reveal(func.line - 1, 0.05);
  }

  /** @param {string} mode */
  showStage(mode) {
    const { func, stage, parts } = this;
    if (this.shown.code === `${stage} ${mode} ${func.name}`) return;
    this.shown.code = `${stage} ${mode} ${func.name}`;
    for (const [index, item] of [...this.stages.querySelectorAll("button")].entries()) {
      // One stop for Tab, however many stages there are.
      Object.assign(item, { ariaCurrent: String(index === stage), tabIndex: index === stage ? 0 : -1 });
    }
    for (const [index, name] of Object.keys(MODES).entries()) this.modes[index].ariaPressed = String(name === mode);
    this.stages.children[stage].scrollIntoView({ block: "nearest" });
    this.changes = rowsToShow(func, stage, mode);
    const rows = mode === "graph" ? rowsAt(func, stage) : [];
    parts.code = codeListing(func, this.changes, (index) => this.pickRows([this.changes[index].row]));
    parts.graph = rows.length > 0 ? new FlowGraph(func, rows, (block) => this.pickRows(block.rows)) : undefined;
    refill(this.caption, stageSummary(func, stage));
    refill(this.codePane, parts.graph?.element, parts.code.element);
  }

  /** @param {number} stage */
  chooseStage(stage) {
    adjust({ stage, row: undefined });
  }

  /** Picks the first of the rows, and the first line that any of them came from. @param {Row[]} rows */
  pickRows(rows) {
    const index = this.changes.findIndex(({ row }) => row === rows[0]);
    const [at] = rows.flatMap(([, place]) => linesOf(place));
    adjust({ file: at?.file, line: at?.line, row: index < 0 ? undefined : index });
  }

  /** @param {Line} at @param {number} picked A row of the code, or -1. */
  light(at, picked) {
    const { source, code, graph } = this.parts;
    const indices = [...this.changes.keys()];
    const lit = indices.filter((index) => isFrom(this.changes[index].row, at));
    const row = this.changes[picked]?.row;
    const callers = linesOf(row?.[1] ?? 0).flatMap(({ file, line }) => (file === this.shown.file ? [line - 1] : []));
    source?.mark(at.line - 1, callers);
    source?.reveal(at.line - 1);
    code?.mark(picked, lit);
    // Assembly is tied to blocks only through lines.
    const isExact = row && this.stage < this.func.stages.length;
    graph?.light((block) => block.rows.some((it) => (isExact ? it === row : isFrom(it, at))));

    const wanted = new Set(lit.length > 0 ? lit : indices.filter((index) => this.changes[index].change !== "kept"));
    this.stops = { rows: [...wanted].filter((index) => !wanted.has(index - 1)), at: 0 };
    this.steps.hidden = this.stops.rows.length < 2;
    code?.reveal(picked < 0 ? this.stops.rows[0] : picked, 0.2);
    const hint = "Pick a line to light its instructions, or an instruction to find its line.";
    this.status.textContent = at.line > 0 ? `Line ${at.line} has ${counted(lit.length, "row")} here.` : hint;
  }

  /** To the next run of lit rows, or if there are none, of changed ones. @param {number} direction */
  step(direction) {
    const { rows } = this.stops;
    this.stops.at = (this.stops.at + direction + rows.length) % rows.length;
    this.parts.code?.scrollTo(rows[this.stops.at], 0.2);
  }
}

/** @returns {View} */
export function pipelineView() {
  if (byWork.length > 0) return new Pipeline();
  return { element: html("div", "page", card("No functions", "This program has no code.")) };
}
