// Where the time or the allocations of one run went: a box for each function, as wide as its cost, below its caller.

import { report } from "./data.js";
import { grouped, html, percent, refill } from "./dom.js";
import { adjust } from "./route.js";
import { card, lineLink } from "./widgets.js";

/** @import { View } from "./route.js" */

/** A box with less of the width than this could not be seen. */
const LEAST_WIDTH = 0.001;

/** @returns {View} */
export function flameView() {
  const { title, unit, about, boxes } = report.flame ?? { title: "", unit: "", about: "", boxes: [] };
  const [graph, detail] = [html("div", "flame"), html("p", "flame-detail")];
  /** @param {number} amount */
  const cost = (amount) => `${grouped(amount)} ${unit}, ${percent(amount, boxes[0].amount)}`;

  /** @param {URLSearchParams} params */
  function show(params) {
    const picked = boxes[Number(params.get("box"))] ?? boxes[0];
    const buttons = boxes.map((box, index) => {
      const left = Math.max(0, (box.start - picked.start) / picked.amount);
      const width = Math.min(1, (box.start + box.amount - picked.start) / picked.amount) - left;
      if (!(width >= LEAST_WIDTH)) return null;
      const attributes = {
        class: box.depth < picked.depth || index === 0 ? "outer" : box.file === null ? "foreign" : "",
        style: `left: ${100 * left}%; width: ${100 * width}%; --depth: ${box.depth}`,
        title: `${box.name}: ${cost(box.amount)}`,
        "aria-pressed": String(box === picked),
        click: () => adjust({ box: index || undefined }),
      };
      return html("button", attributes, box.name);
    });
    const deepest = boxes.reduce((depth, box, index) => (buttons[index] ? Math.max(depth, box.depth) : depth), 0);
    graph.style.setProperty("--depth", String(deepest));
    refill(graph, buttons);
    refill(
      detail,
      html("code", {}, picked.name),
      `: ${cost(picked.amount)}`,
      picked.file !== null && [", most at ", lineLink({ file: picked.file, line: picked.line })],
    );
  }

  const hint = `${about}. Each function lies below its caller. Pick one to fill the width with it.`;
  const keys = { Escape: () => adjust({ box: undefined }) };
  return { element: html("div", "flame-view", card(title, hint, detail, graph)), show, keys };
}
