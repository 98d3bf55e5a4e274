// A listing of IR or assembly: each block's count, each row's change, and the line that it came from.

import { heatOf, largest, linesOf } from "./data.js";
import { html } from "./dom.js";
import { blocksOf } from "./history.js";
import { Listing } from "./listing.js";
import { colouredCode } from "./syntax.js";
import { heatCell, lineName } from "./widgets.js";

/** @import { Func } from "./data.js" */
/** @import { Change } from "./history.js" */

const SIGNS = { kept: "", added: "+", removed: "−", moved: "↕" };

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
    const isHeading = entries !== undefined || text.endsWith(":");
    return html(
      "div",
      `row ${change} ${isHeading ? "heading" : ""} ${count !== undefined && func.isMeasured ? heatOf(count) : ""}`,
      offset === undefined
        ? heatCell(count, peak, !func.isMeasured)
        : html("span", "gutter", isHeading ? "" : offset.toString(16)),
      html("span", "sign", SIGNS[change]),
      html("span", "text", colouredCode(text)),
      originCell(place),
    );
  }
  const rows = { count: changes.length, text: (/** @type {number} */ index) => changes[index].row[0], render, pick };
  return new Listing("code", `Code of ${func.name}`, rows);
}

/** `12`, or `12‹30` if it was inlined at line 30. @param {number} place */
function originCell(place) {
  const chain = linesOf(place);
  const lines = chain.map(({ line }) => line);
  const text = (lines.length > 3 ? [lines[0], "…", lines.at(-1)] : lines).join("‹");
  return html("span", { class: "origin", title: chain.map(lineName).join(", inlined at ") }, text);
}
