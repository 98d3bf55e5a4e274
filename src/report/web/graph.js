// Draws a weighted graph: the call graph, or a function's control flow. An edge is as thick as its count.

import { largest } from "./data.js";
import { svg } from "./dom.js";
import { layOut } from "./layout.js";

/** @import { Spot } from "./layout.js" */

/** @typedef {{x: number, y: number}} Point */
/** @typedef {{title: string, detail: string, kind: string, tip: string, pick: () => void}} GraphNode */
/** @typedef {{from: number, to: number, count: number, label: string, kind: string, tip: string}} GraphEdge */

/** Routing an edge costs a point in each layer, so the lightest beyond these are left out. */
export const MAX_EDGES = 400;

/** Of the fixed-width fonts in `views.css`. */
const [TITLE_CHAR, LABEL_CHAR] = [7.3, 6.7];
const NODE_HEIGHT = 40;
/** A graph shrinks this far to fit, and then scrolls. */
const LEAST_SCALE = 0.72;
const ARROW = 8;
const LOOP_REACH = 22;

/** @param {string} name @param {GraphNode[]} nodes @param {GraphEdge[]} allEdges */
export function drawGraph(name, nodes, allEdges) {
  const edges = allEdges.toSorted((a, b) => b.count - a.count).slice(0, MAX_EDGES);
  const most = largest(edges, (edge) => edge.count) || 1;
  /** @param {GraphEdge} edge */
  const thickness = (edge) => 1 + 3.5 * Math.sqrt(edge.count / most);
  const loops = new Map(edges.filter((edge) => edge.from === edge.to).map((edge) => [edge.from, edge]));
  const links = edges.filter((edge) => edge.from !== edge.to);
  const widths = nodes.map((node) => 20 + Math.max(TITLE_CHAR * node.title.length, LABEL_CHAR * node.detail.length));
  /** Room on the right for a loop, and as much on the left to keep the node centred. @param {GraphEdge} [loop] */
  const room = (loop) => (loop ? 2 * (LOOP_REACH + labelSize(loop).width) : 0);
  const layout = layOut(
    widths.map((width, index) => ({ width: width + room(loops.get(index)), height: NODE_HEIGHT })),
    links.map((edge) => ({ from: edge.from, to: edge.to, weight: thickness(edge) ** 2, label: labelSize(edge) })),
  );
  for (const [index, spot] of layout.nodes.entries()) spot.width = widths[index];
  const boxes = nodes.map((node, index) => drawNode(node, layout.nodes[index]));
  const lines = new Map([
    ...links.map((edge, index) => /** @type {const} */ ([edge, drawEdge(edge, layout.routes[index], thickness(edge))])),
    ...[...loops].map(([at, edge]) => /** @type {const} */ ([edge, drawLoop(edge, layout.nodes[at], thickness(edge))])),
  ]);
  fadeOnHover(boxes, lines);
  const { width, height } = layout;
  const size = { width, height, viewBox: `0 0 ${width} ${height}`, style: `min-width: ${LEAST_SCALE * width}px` };
  const attributes = { class: "graph", role: "group", "aria-label": name, ...size };
  return { element: svg("svg", attributes, [...lines.values()].reverse(), boxes), boxes };
}

/**
 * While a node has the pointer or the focus, the edges of the others fade.
 * @param {SVGElement[]} boxes @param {Map<GraphEdge, SVGElement>} lines
 */
function fadeOnHover(boxes, lines) {
  /** @param {number} node -1 for none. */
  const single = (node) => {
    for (const [{ from, to }, line] of lines) line.classList.toggle("faded", node >= 0 && from !== node && to !== node);
  };
  for (const [node, box] of boxes.entries()) {
    for (const event of ["pointerenter", "focus"]) box.addEventListener(event, () => single(node));
    for (const event of ["pointerleave", "blur"]) box.addEventListener(event, () => single(-1));
  }
}

/** @param {GraphEdge} edge */
function labelSize({ label }) {
  return label ? { width: LABEL_CHAR * label.length + 6, height: 15 } : { width: 0, height: 0 };
}

/** @param {GraphNode} node @param {Spot} spot */
function drawNode({ title, detail, kind, tip, pick }, { x, y, width, height }) {
  const box = svg(
    "g",
    { class: `node ${kind}`, role: "button", tabindex: "0", transform: `translate(${x} ${y})`, click: pick },
    svg("title", {}, tip),
    svg("rect", { x: -width / 2, y: -height / 2, width, height, rx: 6 }),
    svg("text", { class: "title", y: -3 }, title),
    svg("text", { class: "detail", y: 12 }, detail),
  );
  box.addEventListener("keydown", (event) => event instanceof KeyboardEvent && event.key === "Enter" && pick());
  return box;
}

/** Edges meet a node side by side, in the order of where they go. @param {Spot} node @param {Spot} neighbour */
function port(node, neighbour) {
  const ties = neighbour.layer > node.layer ? node.below : node.above;
  const before = ties.filter((tie) => tie.spot.x < neighbour.x).length;
  return node.x + (before - (ties.length - 1) / 2) * Math.min(18, (node.width - 12) / ties.length);
}

/** @param {GraphEdge} edge @param {{spots: Spot[], isUpward: boolean}} route @param {number} thickness */
function drawEdge(edge, { spots, isUpward }, thickness) {
  const [along, sign] = isUpward ? [spots.toReversed(), -1] : [spots, 1];
  const [first, last] = [along[0], along[along.length - 1]];
  const end = { x: port(last, along[along.length - 2]), y: last.y - sign * (last.height / 2 + ARROW) };
  // Past a layer of nodes an edge runs straight, so that it cuts no corner.
  const passed = along.length === 3 && !edge.label ? [] : along.slice(1, -1);
  const bends = passed.flatMap(({ x, y, height, layer }) => {
    return (layer % 2 ? [0] : [-sign, sign]).map((side) => ({ x, y: y + (side * height) / 2 }));
  });
  const path = curveThrough([{ x: port(first, along[1]), y: first.y + (sign * first.height) / 2 }, ...bends, end]);
  const half = 3 + thickness / 2;
  return edgeGroup(edge, path, `M${end.x - half} ${end.y}h${2 * half}l${-half} ${sign * ARROW}z`, thickness, spots[1]);
}

/** A smooth curve that is upright at its ends and never overshoots a point. @param {Point[]} points */
function curveThrough(points) {
  const slopes = points.slice(1).map((to, index) => (to.x - points[index].x) / (to.y - points[index].y));
  const tangents = points.map((_, index) => {
    const [before, after] = [slopes[index - 1] ?? 0, slopes[index] ?? 0];
    return before * after > 0 ? (2.8 * before * after) / (before + after) : 0;
  });
  const curves = points.slice(1).map((to, index) => {
    const [from, step] = [points[index], (to.y - points[index].y) / 2.8];
    const [leave, arrive] = [from.x + step * tangents[index], to.x - step * tangents[index + 1]];
    return `C${leave} ${from.y + step} ${arrive} ${to.y - step} ${to.x} ${to.y}`;
  });
  return `M${points[0].x} ${points[0].y}${curves.join("")}`;
}

/** @param {GraphEdge} edge @param {Spot} node @param {number} thickness */
function drawLoop(edge, node, thickness) {
  const [x, y, half] = [node.x + node.width / 2, node.y, 3 + thickness / 2];
  const path = `M${x} ${y + 10}h${ARROW}a10 10 0 0 0 0 -20`;
  const head = `M${x + ARROW} ${y - 10 - half}v${2 * half}l${-ARROW} ${-half}z`;
  return edgeGroup(edge, path, head, thickness, { x: x + LOOP_REACH + labelSize(edge).width / 2, y });
}

/** @param {GraphEdge} edge @param {string} path @param {string} head @param {number} thickness @param {Point} at */
function edgeGroup(edge, path, head, thickness, at) {
  const { width, height } = labelSize(edge);
  return svg(
    "g",
    `edge ${edge.kind}`,
    svg("title", {}, edge.tip),
    svg("path", { class: "stroke", d: path, "stroke-width": thickness }),
    svg("path", { class: "head", d: head }),
    svg("rect", { x: at.x - width / 2, y: at.y - height / 2, width, height, rx: 4 }),
    svg("text", { x: at.x, y: at.y + 4 }, edge.label),
  );
}
