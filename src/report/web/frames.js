// Each coroutine's frame, all to one scale, with the frames that lie inside it drawn in their places.

import { functionNamed, groupBy, report } from "./data.js";
import { counted, grouped, html, prose, refill } from "./dom.js";
import { address } from "./route.js";
import {
  card,
  countOf,
  functionLink,
  legend,
  lineLink,
  lineName,
  noSuchFunction,
  outcomeBadge,
  paged,
  table,
} from "./widgets.js";

/** @import { Held, Slot, Verdict } from "./data.js" */
/** @import { View } from "./route.js" */

const PIXELS_A_BYTE = 3;
/** Frames that overlay each other multiply with depth, so a drawing has a budget. */
const [MAX_DEPTH, MAX_BOXES] = [4, 600];
const MAX_STARTS = 5;

const coroutines = report.verdicts.filter((it) => it.isAboutFunction && it.numbers.frame_bytes !== undefined);
const frameOf = new Map(coroutines.map((verdict) => [verdict.func, verdict]));

/** @param {string} name */
export function hasFrame(name) {
  return coroutines.some((frame) => frame.writtenIn === name && bytesOf(frame) > 0);
}

/** @param {Verdict} frame */
function bytesOf(frame) {
  return frame.numbers.frame_bytes ?? 0;
}

/** Values of one name are numbered, in the order of their slots. @param {Verdict} frame */
function heldNames(frame) {
  const namesakes = groupBy(
    frame.slots.flatMap((slot) => slot.holds),
    (held) => held.name,
  );
  /** @type {Map<Held, string>} */
  const names = new Map();
  for (const [name, all] of namesakes) {
    for (const [index, held] of all.entries()) names.set(held, all.length > 1 ? `${name} (${index + 1})` : name);
  }
  return names;
}

/** @param {Verdict} frame @param {number} depth @param {{boxes: number}} budget @returns {HTMLElement} */
function drawFrame(frame, depth, budget) {
  const boxes = [];
  const names = heldNames(frame);
  for (const slot of frame.slots) {
    const isLast = budget.boxes-- <= 0;
    const bytes = isLast ? bytesOf(frame) - slot.offset : slot.bytes;
    const inside = [...new Set(slot.children)].flatMap((child) => frameOf.get(child) ?? []);
    const opens = inside.length > 0 && depth < MAX_DEPTH && !isLast;
    const kind = slot.offset === 0 ? "header" : inside.length > 0 ? "inner" : "value";
    const words = isLast ? `${grouped(bytes)} more bytes` : slot.holds.map((held) => names.get(held)).join(" or ");
    const spans = isLast ? words : slot.holds.map((held) => names.get(held) + held.span).join("\nor ");
    const keeper = depth === 0 && kind === "value" && !isLast && keeperOf(slot, frame);
    const contents = opens
      ? inside.slice(0, Math.max(1, budget.boxes)).map((child) => drawChild(child, depth + 1, budget))
      : [html("span", "holds", prose(words)), keeper];
    const title = `${counted(bytes, "byte")} at offset ${slot.offset}:\n${spans.replaceAll("`", "")}`;
    const style = `height: ${PIXELS_A_BYTE * bytes}px`;
    const offset = depth === 0 && html("span", "offset", String(slot.offset));
    boxes.push(html("div", { class: `slot ${kind}${opens ? " open" : ""}`, title, style }, offset, contents));
    if (isLast) break;
  }
  return html("div", "slots", boxes);
}

/** The first suspend that the slot is kept for. @param {Slot} slot @param {Verdict} frame */
function keeperOf({ holds, suspends }, frame) {
  const [first] = suspends;
  if (!first) return html("span", {}, holds[0].span.replace(", ", ""));
  const name = first.file === frame.file ? `line ${first.line}` : lineName(first);
  return lineLink(first, suspends.length > 1 ? `${name} …` : name);
}

/** @param {Verdict} child @param {number} depth @param {{boxes: number}} budget */
function drawChild(child, depth, budget) {
  const link = html("a", { href: address("frames", { function: child.writtenIn }) }, child.writtenIn);
  const style = `height: ${PIXELS_A_BYTE * bytesOf(child)}px`;
  return html("div", { class: "child", style }, link, drawFrame(child, depth, budget));
}

/** Where it is started, and what became of each start. @param {Verdict[]} starts */
function startList(starts) {
  const rows = starts.slice(0, MAX_STARTS).map((it) => {
    return html("div", "start", lineLink(it), " ", outcomeBadge(it), html("p", "reason", prose(it.reason)));
  });
  return [...rows, starts.length > MAX_STARTS && html("div", "about", `and ${starts.length - MAX_STARTS} more starts`)];
}

/** @returns {View} */
export function framesView() {
  const element = html("div", "page");
  const starts = groupBy(
    report.verdicts.filter((verdict) => verdict.pass === "elide"),
    (verdict) => verdict.subject,
  );
  const gone = coroutines.filter((frame) => bytesOf(frame) === 0);
  /** @param {Verdict} frame @param {string | null} wanted */
  function frameCard(frame, wanted) {
    const size = html("span", "number", counted(bytesOf(frame), "byte"));
    const heading = html("h2", "spread", functionLink(frame.writtenIn), size);
    const end = html("div", "end", html("span", "offset", String(bytesOf(frame))));
    const drawing = html("div", "drawing", drawFrame(frame, 0, { boxes: MAX_BOXES }), end);
    const started =
      frame.count === null ? "" : ` Started ${frame.isEstimate ? "an estimated " : ""}${counted(frame.count, "time")}.`;
    const about = html("p", "about", `${frame.reason[0].toUpperCase()}${frame.reason.slice(1)}.${started}`);
    const kind = `card coroutine${frame.writtenIn === wanted ? " wanted" : ""}`;
    return html("section", kind, heading, about, drawing, startList(starts.get(frame.writtenIn) ?? []));
  }
  /** @param {URLSearchParams} params */
  function show(params) {
    const wanted = params.get("function");
    const frames = coroutines.filter((frame) => bytesOf(frame) > 0);
    frames.sort((a, b) => Number(b.writtenIn === wanted) - Number(a.writtenIn === wanted));
    const grid = html("div", "frames");
    const more = paged(grid, frames, 24, (frame) => frameCard(frame, wanted));
    const keys = legend([
      ["header", "header"],
      ["value", "values, and the first suspend that one crosses; point at the slot for all"],
      ["inner", "frames inside this one; those side by side share their bytes"],
    ]);
    const none = coroutines.length === 0 && card("No frames", "This program has no coroutine that was split.");
    const unknown = wanted !== null && !functionNamed.has(wanted) && noSuchFunction(wanted);
    refill(element, unknown, frames.length > 0 && [keys, grid, more], none, gone.length > 0 && goneCard(gone, starts));
    element.scrollIntoView();
  }
  return { element, show };
}

/** @param {Verdict[]} gone @param {Map<string | null, Verdict[]>} starts */
function goneCard(gone, starts) {
  const rows = table(
    [
      ["Coroutine", "", (it) => functionLink(it.writtenIn)],
      ["Starts", "number", countOf],
      ["Where", "verdict", (it) => startList(starts.get(it.writtenIn) ?? [])],
    ],
    gone,
    20,
  );
  return card("Coroutines that need no frame", "Every start of these was fused into its caller or removed.", rows);
}
