// A function's stages: as lowered, after each pass that changed it, and then its assembly if it still has code.

import { report } from "./data.js";
import { counted, grouped, html } from "./dom.js";
import { tallies } from "./history.js";
import { button } from "./widgets.js";

/** @import { Func } from "./data.js" */

/** @param {Func} func */
export function stageNames(func) {
  const names = func.stages.map((stage) => stage.pass ?? "lowered");
  return func.assembly.length > 0 ? [...names, "assembly"] : names;
}

/** By its number, as the first of a name, or as `last`. @param {Func} func @param {string | null} text */
export function findStage(func, text) {
  const names = stageNames(func);
  if (text === "last") return names.length - 1;
  const found = names.findIndex((name, stage) => text === name || text === String(stage));
  return Math.max(0, found);
}

/** @param {Func} func @param {(stage: number) => void} choose */
export function stageButtons(func, choose) {
  const figures = tallies(func).map(({ added, removed, moved }, stage) => [
    stage > 0 && added > 0 && html("ins", {}, `+${added}`),
    removed > 0 && html("del", {}, `−${removed}`),
    moved > 0 && added + removed === 0 && `↕${moved}`,
  ]);
  return stageNames(func).map((name, stage) => {
    const item = button(name, "", () => choose(stage));
    item.append(html("span", "tally", figures[stage] ?? `${grouped(func.bytes)} B`));
    return item;
  });
}

/** @param {Func} func @param {number} stage */
export function stageSummary(func, stage) {
  const name = html("b", {}, stageNames(func)[stage]);
  const after = func.stages[stage];
  if (!after) return [name, `: ${counted(func.bytes, "byte")} of machine code`];
  const before = func.stages[stage - 1] ?? after;
  const about = report.passes.find((pass) => pass.name === after.pass)?.about ?? "As the front end made it";
  /** @param {number} from @param {number} to */
  const change = (from, to) => (from === to ? grouped(to) : `${grouped(from)} → ${grouped(to)}`);
  const figures = `size ${change(before.size, after.size)}, work ${change(before.work, after.work)}`;
  return [name, `: ${about}`, html("div", "about", figures)];
}
