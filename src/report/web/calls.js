// The call graph of the source: the functions that do most of the work, and the calls that lead to them.

import { byWork, groupBy, heatOf, isMeasured, lineKey, report, sum, totalWork, workOf } from "./data.js";
import { brief, counted, html, percent, shortened } from "./dom.js";
import { drawGraph } from "./graph.js";
import { address } from "./route.js";
import { card, legend } from "./widgets.js";

/** @import { Func, Line } from "./data.js" */

const HOTTEST_SHOWN = 18;
const MOST_SHOWN = 36;

export function callGraphCard() {
  const written = byWork.filter((func) => func.isWritten);
  const shown = withCallers(written.slice(0, HOTTEST_SHOWN));
  const numbers = new Map(shown.map((func, index) => [func, index]));
  const verdictsAt = groupBy(report.verdicts, siteKey);
  const edges = [...groupBy(report.calls, (call) => `${call.from} ${call.to}`).values()].flatMap((calls) => {
    const [from, to] = [calls[0].from, calls[0].to].map((func) => numbers.get(report.functions[func]));
    if (from === undefined || to === undefined) return [];
    const hottest = calls.reduce((best, call) => (call.count > best.count ? call : best));
    const name = shown[to].name;
    const verdicts = (verdictsAt.get(siteKey(hottest)) ?? []).filter((verdict) => verdict.subject === name);
    const count = sum(calls, (call) => call.count);
    const tip = [`${shown[from].name} → ${name}`, ...verdicts.map((it) => `${it.outcome}: ${it.reason}`)].join("\n");
    const isApplied = verdicts.some((verdict) => verdict.applied);
    return [
      { from, to, count, label: `${isApplied ? "✓ " : ""}${brief(count)}`, kind: isApplied ? "applied" : "", tip },
    ];
  });
  const nodes = shown.map((func) => ({
    title: shortened(func.name, 24),
    detail: `${func.isCoroutine ? "coro, " : ""}${percent(workOf(func), totalWork)}`,
    kind: func.isMeasured ? heatOf(func.peak) : "",
    tip: func.name,
    pick: () => location.assign(address("pipeline", { function: func.name })),
  }));
  const part = shown.length < written.length ? `The hottest ${shown.length} of ` : "All ";
  const counts = isMeasured ? "counts" : "estimated counts";
  const about = `${part}${counted(written.length, "function")} as written, with shares of the work and ${counts} of calls.`;
  const keys = legend([
    ["line applied", "✓ the call was optimized"],
    ["line", "left as it is"],
  ]);
  const graph = nodes.length > 0 && drawGraph("Call graph", nodes, edges);
  if (graph) graph.element.style.minWidth = `${0.7 * graph.width}px`;
  return card("Call graph", about, html("div", "graph-frame", graph && graph.element), keys);
}

/** @param {Line & {column: number}} site */
function siteKey(site) {
  return `${lineKey(site)}:${site.column}`;
}

/** Adds each function's busiest caller, and its caller in turn, and puts the outermost first. @param {Func[]} hottest */
function withCallers(hottest) {
  const callsOf = groupBy(
    report.calls.filter((call) => call.from !== call.to),
    (call) => report.functions[call.to],
  );
  const shown = new Set(hottest);
  // A set's iteration also visits what is added meanwhile.
  for (const func of shown) {
    const [busiest] = (callsOf.get(func) ?? []).toSorted((a, b) => b.count - a.count);
    if (busiest && shown.size < MOST_SHOWN) shown.add(report.functions[busiest.from]);
  }
  return [...shown].sort((a, b) => a.entries - b.entries);
}
