// One function on its way through the passes, beside its source. Picking a line lights its instructions, and back.

import { codeListing, flowGraph, isFrom } from "./code.js";
import { byWork, functionNamed, lineKey, linesOf, report, totalWork, workOf } from "./data.js";
import { counted, grouped, html, percent, refill, shortened } from "./dom.js";
import { changesAt, endsUpIn, rowsAt, tally } from "./history.js";
import { address, adjust, lineParam } from "./route.js";
import { sourceListing } from "./source.js";
import { button, card, chooser, functionLink } from "./widgets.js";

/** @import { Func, Line, Row } from "./data.js" */
/** @import { Change } from "./history.js" */
/** @import { Listing } from "./listing.js" */
/** @import { View } from "./route.js" */

const MODES = { changes: "Changes", code: "Code", graph: "Graph" };
const MAX_HOSTS = 8;

/** The stage after the last pass is the assembly, if the function still has code. @param {Func} func */
function lastStage(func) {
  return func.stages.length - (func.assembly.length > 0 ? 0 : 1);
}

/** @param {Func} func @param {number} stage */
function stageName(func, stage) {
  return stage === func.stages.length ? "assembly" : (func.stages[stage].pass ?? "lowered");
}

/** By number, or the first of a name. @param {Func} func @param {string | null} text */
function stageParam(func, text) {
  const stages = Array.from({ length: lastStage(func) + 1 }, (_, stage) => stage);
  const found = stages.find((stage) => text === String(stage) || text === stageName(func, stage));
  return found ?? (text === "last" ? lastStage(func) : 0);
}

/** @param {Func} func */
function stageButtons(func) {
  return Array.from({ length: lastStage(func) + 1 }, (_, stage) => {
    const item = button(stageName(func, stage), "", () => adjust({ stage, row: undefined }));
    if (stage === func.stages.length) {
      item.append(html("span", "tally", `${grouped(func.bytes)} B`));
    } else if (stage > 0) {
      const { added, removed } = tally(func.stages[stage]);
      item.append(
        html("span", "tally", added > 0 && html("ins", {}, `+${added}`), removed > 0 && html("del", {}, `−${removed}`)),
      );
    }
    return item;
  });
}

/** @param {Func} func @param {number} stage */
function stageSummary(func, stage) {
  const [before, after] = [func.stages[stage - 1], func.stages[stage]];
  if (!after) return [html("b", {}, "assembly"), ` ${counted(func.bytes, "byte")} of machine code`];
  const about = report.passes.find((pass) => pass.name === after.pass)?.about ?? "As the front end made it";
  /** @param {"size" | "work"} key */
  const change = (key) =>
    [before?.[key], after[key]]
      .flatMap((it, index) => (it === undefined || (index === 0 && it === after[key]) ? [] : grouped(it)))
      .join(" → ");
  return [
    html("b", {}, stageName(func, stage)),
    ` ${about}`,
    html("div", "about", `size ${change("size")}, work ${change("work")}`),
  ];
}

/** @param {Func} func */
function functionSummary(func) {
  const entries = `${func.isMeasured ? "Entered" : "By estimate, entered"} ${counted(func.entries, "time")}.`;
  if (rowsAt(func, func.stages.length - 1).length > 0) return [entries];
  const lines = new Map(rowsAt(func, 0).flatMap(([, place]) => linesOf(place).map((at) => [lineKey(at), at])));
  const hosts = [...new Set([...lines.values()].flatMap(endsUpIn))];
  const links = hosts.slice(0, MAX_HOSTS).flatMap((host) => [" ", functionLink(host.name, { stage: "last" })]);
  return [
    entries,
    hosts.length > 0 ? " Its code ends up in" : " None of its code is left.",
    ...links,
    hosts.length > MAX_HOSTS && " …",
  ];
}

/** @param {Func} func @param {number} stage @param {string} mode @returns {Change[]} */
function rowsToShow(func, stage, mode) {
  if (mode === "changes" && stage > 0 && stage < func.stages.length) return changesAt(func, stage);
  return (stage < func.stages.length ? rowsAt(func, stage) : func.assembly).map((row) => ({ row, change: "kept" }));
}

class Pipeline {
  func = byWork[0];
  stage = 0;
  /** What each part shows, so that it is made again only when that changes. */
  shown = { func: "", code: "", file: -1 };
  /** @type {Change[]} */
  changes = [];
  /** @type {{source?: Listing, code?: Listing, graph?: ReturnType<typeof flowGraph>}} */
  parts = {};
  /** The rows that `n` and `p` step through, and the one that they have reached. @type {{rows: number[], at: number}} */
  stops = { rows: [], at: 0 };

  picker = chooser(
    "Function",
    byWork.map((func) => [func.name, `${shortened(func.name, 48)}  (${percent(workOf(func), totalWork)})`]),
    (name) => location.assign(address("pipeline", { function: name })),
  );
  modes = Object.entries(MODES).map(([mode, text]) => button(text, "", () => adjust({ mode, row: undefined })));
  summary = html("span", "about links");
  path = html("div", "caption name");
  caption = html("div", "summary");
  status = html("div", { class: "status", role: "status" });
  stages = html("nav", { class: "stages", "aria-label": "Stages" });
  sourcePane = html("div", "pane");
  codePane = html("div", "pane");
  element = html(
    "div",
    "workspace",
    html("div", "toolbar", this.picker, this.summary),
    html(
      "div",
      "panes pipeline-view",
      html("div", "pane", this.path, this.sourcePane),
      this.stages,
      html(
        "div",
        "pane",
        html("div", "caption spread", this.caption, html("div", "modes", this.modes)),
        this.codePane,
        this.status,
      ),
    ),
  );
  keys = {
    "[": () => adjust({ stage: Math.max(0, this.stage - 1), row: undefined }),
    "]": () => adjust({ stage: Math.min(lastStage(this.func), this.stage + 1), row: undefined }),
    n: () => this.step(1),
    p: () => this.step(-1),
    "/": () => this.picker.focus(),
    Escape: () => adjust({ file: undefined, line: undefined, row: undefined }),
  };

  /** @param {URLSearchParams} params */
  show(params) {
    this.func = functionNamed.get(params.get("function") ?? "") ?? byWork[0];
    this.stage = stageParam(this.func, params.get("stage"));
    const isNew = this.shown.func !== this.func.name;
    if (isNew) this.showFunction();
    this.showStage(params.get("mode") ?? "changes");
    const row = Number(params.get("row") ?? -1);
    const at = lineParam(params);
    this.showSource(
      at.line > 0 || isNew || this.shown.file < 0 ? (at.line > 0 ? at : this.func).file : this.shown.file,
    );
    if (isNew) this.parts.source?.reveal(this.func.line - 1, 0.05);
    this.light(at, this.changes[row] ? row : -1);
  }

  showFunction() {
    this.shown.func = this.picker.value = this.func.name;
    refill(this.summary, functionSummary(this.func));
    refill(this.stages, stageButtons(this.func));
  }

  /** @param {string} mode */
  showStage(mode) {
    const { func, stage } = this;
    if (this.shown.code === `${stage} ${mode} ${func.name}`) return;
    this.shown.code = `${stage} ${mode} ${func.name}`;
    for (const [index, item] of [...this.stages.children].entries()) item.ariaCurrent = String(index === stage);
    for (const [index, name] of Object.keys(MODES).entries()) this.modes[index].ariaPressed = String(name === mode);
    this.stages.children[stage].scrollIntoView({ block: "nearest" });
    this.changes = rowsToShow(func, stage, mode);
    const rows = rowsAt(func, stage);
    this.parts.code = codeListing(func, this.changes, (index) => this.pickRows(index, [this.changes[index].row]));
    this.parts.graph =
      mode === "graph" && rows.length > 0 ? flowGraph(func, rows, (block) => this.pickBlock(block.rows)) : undefined;
    refill(this.caption, stageSummary(func, stage));
    refill(this.codePane, this.parts.graph?.element, this.parts.code.element);
  }

  /** @param {number} file */
  showSource(file) {
    if (this.shown.file === file) return;
    this.shown.file = file;
    this.parts.source = sourceListing(file, (line) => adjust({ file, line, row: undefined }));
    this.path.textContent = report.files[file].path;
    refill(this.sourcePane, this.parts.source.element);
  }

  /** Picks a row of the listing, and the first line that any of `rows` came from. @param {number} index @param {Row[]} rows */
  pickRows(index, rows) {
    const [at] = rows.flatMap(([, place]) => linesOf(place));
    adjust({ file: at?.file, line: at?.line, row: index < 0 ? undefined : index });
  }

  /** @param {Row[]} rows */
  pickBlock(rows) {
    const index = this.changes.findIndex(({ row }) => row === rows[0]);
    this.parts.code?.reveal(index, 0);
    this.pickRows(index, rows);
  }

  /** @param {Line} at @param {number} picked */
  light(at, picked) {
    const { source, code, graph } = this.parts;
    const indices = [...this.changes.keys()];
    const lit = indices.filter((index) => isFrom(this.changes[index].row, at));
    const callers = linesOf(this.changes[picked]?.row[1] ?? 0).filter(({ file }) => file === this.shown.file);
    source?.mark(
      at.line - 1,
      callers.map(({ line }) => line - 1),
    );
    source?.reveal(at.line - 1);
    code?.mark(picked, lit);
    const isAssembly = this.stage === this.func.stages.length;
    const blockRows = isAssembly && graph ? rowsAt(this.func, this.stage).filter((row) => isFrom(row, at)) : [];
    graph?.light(
      new Set([...blockRows, ...(picked < 0 || isAssembly ? lit : [picked]).map((index) => this.changes[index].row)]),
    );
    const wanted = new Set(at.line > 0 ? lit : indices.filter((index) => this.changes[index].change !== "kept"));
    this.stops = { rows: [...wanted].filter((index) => !wanted.has(index - 1)), at: 0 };
    code?.reveal(picked < 0 ? this.stops.rows[0] : picked, 0.2);
    const hint = "Pick a line to light its instructions, or an instruction to find its line.";
    const steps = this.stops.rows.length > 1 && [
      button("↑", "Previous (p)", this.keys.p),
      button("↓", "Next (n)", this.keys.n),
    ];
    refill(
      this.status,
      html("span", {}, at.line > 0 ? `Line ${at.line} has ${counted(lit.length, "row")} here.` : hint),
      steps,
    );
  }

  /** To the next run of lit rows, or with no line picked, of changed ones. @param {number} direction */
  step(direction) {
    const { rows } = this.stops;
    this.stops.at = (this.stops.at + direction + rows.length) % rows.length;
    this.parts.code?.reveal(rows[this.stops.at], 0.2);
  }
}

/** @returns {View} */
export function pipelineView() {
  if (byWork.length > 0) return new Pipeline();
  return { element: html("div", "page", card("No functions", "This program has no code.")) };
}
