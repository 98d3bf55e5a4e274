// How the blocks and their work are spread over the counts, on a logarithmic scale, with the two cutoffs.

import { groupBy, heatOf, largest, sum } from "./data.js";
import { brief, counted, grouped, html, percent, svg } from "./dom.js";
import { card, legend } from "./widgets.js";

/** @import { Profile } from "./data.js" */
/** @typedef {Profile["histogram"][number]} Group */

const BINS_A_DECADE = 3;
const CHART = { width: 560, height: 272, never: 46, left: 96, right: 548, panel: 78 };

/** @param {Profile} profile */
export function histogramCard(profile) {
  const groups = profile.histogram;
  const decades = Math.floor(Math.log10(largest(groups, (group) => group.count) || 1)) + 1;
  /** @param {number} exponent */
  const xOf = (exponent) => CHART.left + ((CHART.right - CHART.left) * exponent) / decades;
  const bins = groupBy(groups, ({ count }) => Math.floor(BINS_A_DECADE * Math.log10(count) + 1e-9));
  /** @param {Group} group */
  const work = (group) => group.count * group.size;
  const allWork = sum(groups, work);
  const axis = CHART.height - 30;
  const ticks = Array.from({ length: decades + 1 }, (_, decade) => decade).filter((it) => decades < 11 || it % 2 === 0);
  const chart = svg(
    "svg",
    { class: "histogram", role: "img", "aria-label": "Blocks and work by count", viewBox: `0 0 560 ${CHART.height}` },
    panel("blocks", axis - CHART.panel - 28, bins, xOf, (group) => group.blocks, grouped),
    panel("work", axis, bins, xOf, work, (part) => percent(part, allWork)),
    svg("text", { x: CHART.never + 13, y: axis + 15 }, "never"),
    ticks.map((decade) => svg("text", { x: xOf(decade), y: axis + 15 }, brief(10 ** decade))),
    svg("text", { x: xOf(decades / 2), y: axis + 29 }, "how often a block ran"),
    cutoff(xOf(Math.log10(Math.max(profile.cold, 1))), 12, axis, `cold ≤ ${grouped(profile.cold)}`),
    cutoff(xOf(Math.log10(profile.hot)), 28, axis, `hot ≥ ${grouped(profile.hot)}`),
  );
  const about =
    `Work is a block's count times its size. ${profile.hotPercentile}% of it is in the hottest ` +
    `${counted(profile.workingSet, "block")}; what lies beyond ${profile.coldPercentile}% is cold.`;
  const keys = legend([
    ["never", "never ran"],
    ["cold", "cold"],
    ["warm", "warm"],
    ["hot", "hot"],
  ]);
  return card("Counts", about, html("div", {}, chart), keys);
}

/**
 * @param {string} name
 * @param {number} base
 * @param {Map<number, Group[]>} bins A count of 0 is in bin minus infinity.
 * @param {(exponent: number) => number} xOf
 * @param {(group: Group) => number} measure
 * @param {(total: number) => string} word
 */
function panel(name, base, bins, xOf, measure, word) {
  // The blocks that never ran may dwarf all others, so their bar is cut off at the top and has its figure on it.
  const tallest = largest([...bins], ([bin, groups]) => (bin < 0 ? 0 : sum(groups, measure))) || 1;
  const never = sum(bins.get(-Infinity) ?? [], measure);
  const bars = [...bins].flatMap(([bin, groups]) => {
    const [x, width] = bin < 0 ? [CHART.never, 26] : [xOf(bin / BINS_A_DECADE), xOf(1 / BINS_A_DECADE) - xOf(0) - 1.5];
    let y = base;
    return [...groupBy(groups, (group) => heatOf(group.count))].map(([heat, part]) => {
      const total = sum(part, measure);
      const height = total && Math.max(1.5, CHART.panel * Math.min(1, total / tallest));
      const range = `${grouped(part[0].count)} to ${grouped(part[part.length - 1].count)}`;
      y -= height;
      return svg(
        "rect",
        { class: heat, x, y, width, height },
        svg("title", {}, `${name}: ${word(total)}, count ${range}`),
      );
    });
  });
  const top = base - CHART.panel;
  return svg(
    "g",
    {},
    svg("path", { class: "rule", d: `M${CHART.never - 4} ${top}H${CHART.right}` }),
    bars,
    never > tallest && svg("text", { x: CHART.never + 13, y: top - 4 }, `↑ ${word(never)}`),
    svg("path", { class: "axis", d: `M${CHART.never - 4} ${base}H${CHART.right}` }),
    svg("text", { class: "scale", x: CHART.never - 8, y: top + 4 }, word(tallest)),
    svg("text", { class: "measure", transform: `translate(20 ${base - CHART.panel / 2 + 6}) rotate(-90)` }, name),
  );
}

/** @param {number} x @param {number} top @param {number} bottom @param {string} text */
function cutoff(x, top, bottom, text) {
  const isLeft = top < 20 ? x > 140 : x > CHART.width - 130;
  return svg(
    "g",
    "cutoff",
    svg("path", { d: `M${x} ${top - 10}V${bottom}` }),
    svg("text", { class: isLeft ? "before" : "after", x: x + (isLeft ? -5 : 5), y: top }, text),
  );
}
