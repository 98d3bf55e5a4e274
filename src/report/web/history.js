// Replays a function's edits to get its text at any stage, and reads its blocks back from that text.

import { byWork, groupBy, lineKey, linesOf, sum } from "./data.js";

/** @import { Func, Line, Row, Stage } from "./data.js" */

/** @typedef {{row: Row, change: "kept" | "added" | "removed" | "moved"}} Change */
/** @typedef {{name: number, count: number, rows: Row[], edges: [to: number, count: number][]}} Block */

/** @param {Row[]} before @param {Stage} stage */
function applyEdits(before, stage) {
  let next = 0;
  return stage.edits.flatMap((edit) => {
    if (typeof edit !== "number") return [edit];
    next += Math.abs(edit);
    return edit > 0 ? before.slice(next - edit, next) : [];
  });
}

/** @param {Func} func @param {number} stage */
export function rowsAt(func, stage) {
  return func.stages.slice(0, stage + 1).reduce(applyEdits, []);
}

/** A stage's rows, with those that it removed among them. @param {Func} func @param {number} stage */
export function changesAt(func, stage) {
  return changesFrom(rowsAt(func, stage - 1), func.stages[stage]);
}

/** A row that was removed and added again has only moved. @param {Row[]} before @param {Stage} stage */
function changesFrom(before, stage) {
  let next = 0;
  /** @type {Change[]} */
  const changes = stage.edits.flatMap((edit) => {
    if (typeof edit !== "number") return [/** @type {Change} */ ({ row: edit, change: "added" })];
    next += Math.abs(edit);
    return before.slice(next - Math.abs(edit), next).map((row) => ({ row, change: edit > 0 ? "kept" : "removed" }));
  });
  /** @param {Change} change */
  const identity = ({ row }) => `${row[1]} ${row[0]}`;
  const gone = changes.filter(({ change }) => change === "removed");
  const [removed, origins] = [groupBy(gone, identity), new Set()];
  for (const added of changes.filter(({ change }) => change === "added")) {
    const origin = removed.get(identity(added))?.pop();
    if (origin) added.change = "moved";
    origins.add(origin);
  }
  return changes.filter((change) => !origins.has(change));
}

/** How many rows each stage added, removed and moved. @param {Func} func */
export function tallies(func) {
  /** @type {Row[]} */
  let rows = [];
  return func.stages.map((stage) => {
    const tally = { kept: 0, added: 0, removed: 0, moved: 0 };
    for (const { change } of changesFrom(rows, stage)) tally[change]++;
    rows = applyEdits(rows, stage);
    return tally;
  });
}

/** @param {Row[]} rows */
export function blocksOf(rows) {
  /** @type {Block[]} */
  const blocks = [];
  for (const row of rows.slice(1)) {
    const name = row[2]?.block;
    if (name !== undefined) blocks.push({ name, count: 0, rows: [], edges: [] });
    blocks[blocks.length - 1].rows.push(row);
    blocks[blocks.length - 1].edges = row[2]?.edges ?? [];
  }
  const arriving = groupBy(
    blocks.flatMap((block) => block.edges),
    ([to]) => to,
  );
  for (const block of blocks) block.count = sum(arriving.get(block.name) ?? [], ([, count]) => count);
  if (blocks.length > 0) blocks[0].count = rows[0][2]?.entries ?? 0;
  return blocks;
}

/** Which functions have code from each line, at one of their stages. @param {(func: Func) => number} stageOf */
function indexByLine(stageOf) {
  /** @type {Map<string, Set<Func>> | undefined} */
  let index;
  return (/** @type {Line} */ at) => {
    if (!index) {
      index = new Map();
      for (const func of byWork) {
        const places = new Set(rowsAt(func, stageOf(func)).map(([, place]) => place));
        for (const key of [...places].flatMap(linesOf).map(lineKey)) {
          index.set(key, (index.get(key) ?? new Set()).add(func));
        }
      }
    }
    return [...(index.get(lineKey(at)) ?? [])];
  };
}

export const loweredInto = indexByLine((func) => (func.stages[0].pass === null ? 0 : -1));
export const endsUpIn = indexByLine((func) => func.stages.length - 1);
