// A function's control-flow graph at one stage. A large one starts with only its hotter blocks.

import { groupBy, heatOf, linesOf, sum } from "./data.js";
import { brief, counted, grouped, html, percent, refill } from "./dom.js";
import { drawGraph, MAX_EDGES } from "./graph.js";
import { blocksOf } from "./history.js";
import { button, chooser } from "./widgets.js";

/** @import { Func, Row } from "./data.js" */
/** @import { Block } from "./history.js" */

/** The choices of how many blocks to show. More than the last cannot be read. */
const BLOCK_LIMITS = [10, 20, 40, 80, 160];
const USUAL_LIMIT = 40;
const TIP_ROWS = 30;

/** `line 3` or `lines 3,4,7…` @param {Block} block */
function linesIn(block) {
  const lines = [...new Set(block.rows.flatMap(([, place]) => linesOf(place)[0]?.line ?? []))];
  if (lines.length === 0) return "";
  return `${lines.length > 1 ? "lines" : "line"} ${lines.slice(0, 3).join(",")}${lines.length > 3 ? "…" : ""}`;
}

/** The edges between these blocks. Those of a branch have their weights written on them. @param {Block[]} blocks */
function flowEdges(blocks) {
  const numbers = new Map(blocks.map((block, index) => [block.name, index]));
  return blocks.flatMap((block, from) => {
    const outflow = sum(block.edges, ([, count]) => count);
    return [...groupBy(block.edges, ([name]) => name)].flatMap(([name, same]) => {
      const [to, count] = [numbers.get(name), sum(same, ([, part]) => part)];
      const weight = count > 0 ? `${brief(count)} (${percent(count, outflow)})` : "0";
      const tip = `b${block.name} → b${name}: ${grouped(count)}`;
      return to === undefined ? [] : [{ from, to, count, label: block.edges.length > 1 ? weight : "", tip }];
    });
  });
}

export class FlowGraph {
  /** @type {Block[]} */
  #shown = [];
  /** @type {SVGElement[]} */
  #boxes = [];
  /** @type {(block: Block) => boolean} */
  #isLit = () => false;
  #frame = html("div", { class: "graph-frame", tabindex: "-1" });
  #note = html("span", "about");

  /** @param {Func} func @param {Row[]} rows @param {(block: Block) => void} pick */
  constructor(func, rows, pick) {
    this.func = func;
    this.pick = pick;
    this.blocks = blocksOf(rows);
    const all = this.blocks.length;
    const limits = [...new Set(BLOCK_LIMITS.map((limit) => Math.min(limit, all)))];
    /** @type {[string, string][]} */
    const options = limits.map((it) => [String(it), it < all ? `Hottest ${it} of ${all}` : counted(all, "block")]);
    const limit = chooser("Blocks to show", options, (value) => this.#draw(Number(value)));
    limit.value = String(Math.min(USUAL_LIMIT, all));
    const zoom = [button("−", "Zoom out", () => this.#zoom(3 / 4)), button("+", "Zoom in", () => this.#zoom(4 / 3))];
    this.element = html("div", "flow", html("div", "toolbar", limit, zoom, this.#note), this.#frame);
    this.#draw(Number(limit.value));
  }

  /** Lights blocks, and brings the first into view. @param {(block: Block) => boolean} isLit */
  light(isLit) {
    this.#isLit = isLit;
    const lit = this.#boxes.filter((box, index) => box.classList.toggle("lit", isLit(this.#shown[index])));
    if (lit.length > 0) lit[0].scrollIntoView({ block: "nearest", inline: "nearest" });
    else if (this.#frame.scrollLeft === 0) this.#boxes[0].scrollIntoView({ block: "nearest", inline: "center" });
  }

  /** @param {number} limit */
  #draw(limit) {
    const byHeat = new Set([this.blocks[0], ...this.blocks.toSorted((a, b) => b.count - a.count)]);
    const hottest = new Set([...byHeat].slice(0, limit));
    this.#shown = this.blocks.filter((block) => hottest.has(block));
    /** @param {number} count */
    const kindOf = (count) => (this.func.isMeasured ? heatOf(count) : "");
    const nodes = this.#shown.map((block) => {
      const texts = block.rows.slice(0, TIP_ROWS).map(([text]) => text);
      const [title, detail] = [`b${block.name} ×${brief(block.count)}`, linesIn(block)];
      return { title, detail, kind: kindOf(block.count), tip: texts.join("\n"), pick: () => this.pick(block) };
    });
    const edges = flowEdges(this.#shown).map((edge) => ({ ...edge, kind: kindOf(edge.count) }));
    const graph = drawGraph(`Control flow of ${this.func.name}`, nodes, edges);
    this.#note.textContent = edges.length > MAX_EDGES ? `Hottest ${MAX_EDGES} of ${edges.length} edges` : "";
    this.#boxes = graph.boxes;
    refill(this.#frame, graph.element);
    this.light(this.#isLit);
  }

  /** About the middle of what is in view. @param {number} factor */
  #zoom(factor) {
    const [frame, drawing] = [this.#frame, /** @type {SVGSVGElement} */ (this.#frame.firstChild)];
    const before = drawing.getBoundingClientRect().width;
    const width = Math.max(100, Math.min(2 * drawing.viewBox.baseVal.width, factor * before));
    const [x, y] = [frame.scrollLeft + frame.clientWidth / 2, frame.scrollTop + frame.clientHeight / 2];
    Object.assign(drawing.style, { width: `${width}px`, minWidth: "0", maxWidth: "none" });
    frame.scrollTo((x * width) / before - frame.clientWidth / 2, (y * width) / before - frame.clientHeight / 2);
  }
}
