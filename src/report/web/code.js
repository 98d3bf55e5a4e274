// One stage of one function: its rows as a listing, and its blocks as a graph.

import { groupBy, heatOf, largest, lineKey, linesOf, sum } from "./data.js";
import { brief, counted, grouped, html, percent } from "./dom.js";
import { drawGraph, MAX_EDGES } from "./graph.js";
import { blocksOf } from "./history.js";
import { Listing } from "./listing.js";
import { heatCell } from "./source.js";
import { colouredCode } from "./syntax.js";
import { button } from "./widgets.js";

/** @import { Func, Line, Row } from "./data.js" */
/** @import { Block, Change } from "./history.js" */

const SIGNS = { kept: "", added: "+", removed: "−", moved: "↕" };
const MAX_BLOCKS = 150;

/** Whether the row came from the line, or from a call on it that was inlined. @param {Row} row @param {Line} at */
export function isFrom([, place], at) {
  return linesOf(place).some((line) => lineKey(line) === lineKey(at));
}

/** @param {Func} func @param {Change[]} changes @param {(index: number) => void} pick */
export function codeListing(func, changes, pick) {
  const present = changes.filter(({ change }) => change !== "removed").map(({ row }) => row);
  const blocks = present[0]?.[2]?.entries === undefined ? [] : blocksOf(present);
  const counts = new Map(blocks.map((block) => [block.rows[0], block.count]));
  const peak = largest(blocks, (block) => block.count);
  /** @param {number} index */
  function render(index) {
    const { row, change } = changes[index];
    const [text, place, { offset, entries } = {}] = row;
    const count = counts.get(row);
    const isLabel = entries !== undefined || text.endsWith(":");
    const lines = linesOf(place).map(({ line }) => line);
    return html(
      "div",
      `row ${change} ${isLabel ? "heading" : ""} ${count !== undefined && func.isMeasured ? heatOf(count) : ""}`,
      offset === undefined ? heatCell(count, peak) : html("span", "gutter", isLabel ? "" : offset.toString(16)),
      html("span", "sign", SIGNS[change]),
      html("span", "text", colouredCode(text)),
      html("span", { class: "origin", title: `line ${lines.join(", inlined at line ")}` }, originOf(lines)),
    );
  }
  return new Listing("code", `Code of ${func.name}`, {
    count: changes.length,
    text: (it) => changes[it].row[0],
    render,
    pick,
  });
}

/** `12`, or `12‹30` if it was inlined at line 30. @param {number[]} lines */
function originOf(lines) {
  return (lines.length > 3 ? [lines[0], "…", lines.at(-1)] : lines).join("‹");
}

/** `line 3` or `lines 3, 4, 7…` @param {Block} block */
function linesIn(block) {
  const lines = [...new Set(block.rows.flatMap(([, place]) => linesOf(place)[0]?.line ?? []))];
  if (lines.length === 0) return "";
  return `${lines.length > 1 ? "lines" : "line"} ${lines.slice(0, 3).join(",")}${lines.length > 3 ? "…" : ""}`;
}

/** @param {Func} func @param {Block[]} blocks */
function flowEdges(func, blocks) {
  const numbers = new Map(blocks.map((block, index) => [block.name, index]));
  return blocks.flatMap((block, from) => {
    const outflow = sum(block.edges, ([, count]) => count);
    return [...groupBy(block.edges, ([name]) => name)].flatMap(([name, same]) => {
      const [to, count] = [numbers.get(name), sum(same, ([, part]) => part)];
      const label = block.edges.length > 1 && outflow > 0 ? `${brief(count)} ${percent(count, outflow)}` : "";
      const kind = func.isMeasured ? heatOf(count) : "";
      return to === undefined
        ? []
        : [{ from, to, count, label, kind, tip: `b${block.name} → b${name}: ${grouped(count)}` }];
    });
  });
}

/** @param {Func} func @param {Row[]} rows @param {(block: Block) => void} pick */
export function flowGraph(func, rows, pick) {
  const all = blocksOf(rows);
  const hottest = new Set([all[0], ...all.toSorted((a, b) => b.count - a.count)].slice(0, MAX_BLOCKS + 1));
  const blocks = all.filter((block) => hottest.has(block));
  const nodes = blocks.map((block) => ({
    title: `b${block.name} ×${brief(block.count)}`,
    detail: linesIn(block),
    kind: func.isMeasured ? heatOf(block.count) : "",
    tip: block.rows
      .slice(0, 30)
      .map(([text]) => text)
      .join("\n"),
    pick: () => pick(block),
  }));
  const edges = flowEdges(func, blocks);
  const graph = drawGraph(`Control flow of ${func.name}`, nodes, edges);
  const frame = html("div", "graph-frame", graph.element);
  /** @param {number} factor */
  const zoom = (factor) => {
    const width = Math.max(100, Math.min(2 * graph.width, factor * graph.element.getBoundingClientRect().width));
    Object.assign(graph.element.style, { width: `${width}px`, minWidth: "0", maxWidth: "none" });
  };
  graph.element.style.minWidth = `${0.75 * graph.width}px`;
  const isCut = blocks.length < all.length || edges.length > MAX_EDGES;
  const size = isCut
    ? `The hottest part: ${blocks.length} of ${counted(all.length, "block")}`
    : counted(all.length, "block");
  const controls = [button("−", "Zoom out", () => zoom(0.75)), button("+", "Zoom in", () => zoom(1 / 0.75))];
  /** Lights the blocks that hold any of the rows, and scrolls to the first. @param {Set<Row>} lit */
  function light(lit) {
    const isLit = blocks.map((block) => block.rows.some((row) => lit.has(row)));
    for (const [index, box] of graph.boxes.entries()) box.classList.toggle("lit", isLit[index]);
    graph.boxes[Math.max(0, isLit.indexOf(true))].scrollIntoView({ block: "nearest", inline: "nearest" });
  }
  return { element: html("div", "flow", html("div", "zoom", html("span", "about", size), controls), frame), light };
}
