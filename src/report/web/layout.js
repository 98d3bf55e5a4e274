// Lays out a directed graph in layers, after Sugiyama, Tagawa and Toda: turn back the edges that close cycles, rank the
// nodes, give each edge a point in every layer that it crosses, untangle the layers, and pull heavy edges straight.
//
// Nodes take the even layers, so every edge has a point in an odd one, where there is room for its label.

import { largest, sum } from "./data.js";

const NODE_GAP = 14;
/** Layers move apart as the edges between them run further sideways. */
const [LEAST_GAP, MOST_GAP, GAP_SLOPE] = [16, 64, 0.14];
const MARGIN = 12;
const SWEEPS = 12;

/** @typedef {{width: number, height: number}} Size */
/** @typedef {{from: number, to: number, weight: number, label: Size}} Link */
/** @typedef {Size & {x: number, y: number, layer: number, above: Tie[], below: Tie[]}} Spot By its centre. */
/** @typedef {{spot: Spot, weight: number}} Tie */

/**
 * @param {Size[]} sizes
 * @param {Link[]} links None from a node to itself. The heaviest first, so that they are the last to be turned back.
 */
export function layOut(sizes, links) {
  const order = depthFirstOrder(sizes.length, links);
  /** @param {Link} link */
  const ends = ({ from, to }) => (order[from] < order[to] ? [from, to] : [to, from]);
  const nodes = sizes.map((size) => spotIn(0, size));
  for (const [upper, lower] of links.map(ends).sort((a, b) => order[a[0]] - order[b[0]])) {
    nodes[lower].layer = Math.max(nodes[lower].layer, nodes[upper].layer + 2);
  }
  const routes = links.map((link) => {
    const [upper, lower] = ends(link);
    return { spots: route(nodes[upper], nodes[lower], link), isUpward: upper !== link.from };
  });
  const layers = intoLayers(nodes);
  for (let sweep = 0; sweep < SWEEPS; sweep++) untangle(layers, sweep % 2 === 0);
  for (let sweep = 0; sweep < 4 * SWEEPS; sweep++) {
    for (const layer of sweep % 2 ? layers.toReversed() : layers) straighten(layer);
  }
  return { nodes, routes, ...frame(layers) };
}

/** @param {number} layer @param {Size} size @returns {Spot} */
function spotIn(layer, { width, height }) {
  return { width, height, x: 0, y: 0, layer, above: [], below: [] };
}

/** Each node's place in reverse postorder. Only an edge that closes a cycle goes against it. */
function depthFirstOrder(/** @type {number} */ count, /** @type {Link[]} */ links) {
  /** @type {number[][]} */
  const onward = Array.from({ length: count }, () => []);
  for (const { from, to } of links.toReversed()) onward[from].push(to);
  const order = onward.map(() => -1);
  const seen = new Set();
  let next = count;
  for (let root = 0; root < count; root++) {
    const path = seen.has(root) ? [] : [root];
    while (path.length > 0) {
      const node = path[path.length - 1];
      seen.add(node);
      const child = onward[node].pop();
      if (child === undefined) order[path.pop() ?? node] = --next;
      else if (!seen.has(child)) path.push(child);
    }
  }
  return order;
}

/** The spots of an edge, from top to bottom. @param {Spot} upper @param {Spot} lower @param {Link} link */
function route(upper, lower, { weight, label }) {
  const spots = [upper, spotIn(upper.layer + 1, label)];
  for (let layer = upper.layer + 2; layer < lower.layer; layer++) spots.push(spotIn(layer, { width: 0, height: 0 }));
  spots.push(lower);
  for (let index = 1; index < spots.length; index++) {
    // The middle of a long edge is stiffer than its ends.
    const tie = index > 1 && index < spots.length - 1 ? 4 * weight : weight;
    spots[index - 1].below.push({ spot: spots[index], weight: tie });
    spots[index].above.push({ spot: spots[index - 1], weight: tie });
  }
  return spots;
}

/** In depth-first order, which for a tree has no crossings. @param {Spot[]} nodes */
function intoLayers(nodes) {
  /** @type {Spot[][]} */
  const layers = Array.from({ length: largest(nodes, (node) => node.layer) + 1 }, () => []);
  const seen = new Set();
  const pending = nodes.toReversed();
  for (let spot = pending.pop(); spot; spot = pending.pop()) {
    if (seen.has(spot)) continue;
    seen.add(spot);
    spot.x = layers[spot.layer].push(spot);
    pending.push(...spot.below.map((tie) => tie.spot).reverse());
  }
  return layers;
}

/** Sorts each layer by the mean place of its neighbours in the one before. For now, `x` is a place in the layer. */
function untangle(/** @type {Spot[][]} */ layers, /** @type {boolean} */ isDownward) {
  for (const layer of isDownward ? layers : layers.toReversed()) {
    for (const spot of layer) {
      const ties = isDownward ? spot.above : spot.below;
      if (ties.length > 0) spot.x = sum(ties, (tie) => tie.spot.x) / ties.length;
    }
    layer.sort((a, b) => a.x - b.x);
    for (const [index, spot] of layer.entries()) spot.x = index + 1;
  }
}

/**
 * Moves a layer's spots as near to their neighbours as their order and widths allow. That is an isotonic regression:
 * spots that would overlap are pooled, and move as one.
 * @param {Spot[]} layer
 */
function straighten(layer) {
  /** @type {{first: number, weight: number, shift: number}[]} */
  const pools = [];
  let edge = 0;
  const packed = layer.map((spot) => {
    edge += spot.width + NODE_GAP;
    return edge - spot.width / 2;
  });
  for (const [index, spot] of layer.entries()) {
    const ties = [...spot.above, ...spot.below, { spot, weight: 0.01 }];
    const weight = sum(ties, (tie) => tie.weight);
    let pool = { first: index, weight, shift: sum(ties, (tie) => tie.weight * tie.spot.x) / weight - packed[index] };
    for (let last = pools.at(-1); last && last.shift > pool.shift; last = pools.at(-1)) {
      const both = last.weight + pool.weight;
      pool = { first: last.first, weight: both, shift: (last.shift * last.weight + pool.shift * pool.weight) / both };
      pools.pop();
    }
    pools.push(pool);
  }
  for (const [index, { first, shift }] of pools.entries()) {
    for (let at = first; at < (pools[index + 1]?.first ?? layer.length); at++) layer[at].x = packed[at] + shift;
  }
}

/** Stacks the layers, and moves them to the origin. A bend becomes as tall as its layer. @param {Spot[][]} layers */
function frame(layers) {
  const spots = layers.flat();
  const left = spots.reduce((least, spot) => Math.min(least, spot.x - spot.width / 2), Infinity);
  for (const spot of spots) spot.x += MARGIN - left;
  let top = MARGIN;
  for (const layer of layers) {
    const height = largest(layer, (spot) => spot.height);
    for (const spot of layer) Object.assign(spot, { y: top + height / 2, height: spot.height || height });
    const reach = largest(layer, (spot) => largest(spot.below, (tie) => Math.abs(tie.spot.x - spot.x)));
    top += height + Math.min(MOST_GAP, LEAST_GAP + GAP_SLOPE * reach);
  }
  return { width: largest(spots, (spot) => spot.x + spot.width / 2) + MARGIN, height: top - LEAST_GAP + MARGIN };
}
