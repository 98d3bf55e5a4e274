// The call graph of the source: the functions that do most of the work, and the calls that lead to them.

import { byWork, groupBy, heatOf, isMeasured, lineKey, report, sum } from "./data.js";
import { brief, counted, html, shortened } from "./dom.js";
import { drawGraph } from "./graph.js";
import { address, visit } from "./route.js";
import { card, legend } from "./widgets.js";

/** @import { Func, Line } from "./data.js" */

const HOTTEST_SHOWN = 14;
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
    detail: `${func.isCoroutine ? "coro, " : ""}${func.share}`,
    kind: func.isMeasured ? heatOf(func.peak) : "",
    tip: func.name,
    pick: () => visit(address("pipeline", { function: func.name })),
  }));
  const counts = isMeasured ? "counts" : "estimated counts";
  const all = counted(written.length, "function");
  const scope = shown.length < written.length ? `The hottest ${HOTTEST_SHOWN} of ${all} and their callers` : all;
  const about = `${scope}, with their shares of the work and the ${counts} of their calls.`;
  const keys = legend([
    ["line applied", "✓ the call was optimized"],
    ["line", "left as it is"],
  ]);
  const graph = nodes.length > 0 && html("div", "graph-frame", drawGraph("Call graph", nodes, edges).element);
  return card("Call graph", about, graph, keys);
}

/** @param {Line & {column: number}} site */
function siteKey(site) {
  return `${lineKey(site)}:${site.column}`;
}

/** Adds each one's busiest caller, and so on. The least entered come first, to be roots. @param {Func[]} hottest */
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
