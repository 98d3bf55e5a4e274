// The facts that `src/report/page` writes into the page, and the questions that several views ask of them.

/**
 * @typedef {object} Report
 * @property {string} build The level and the target.
 * @property {Profile | null} profile
 * @property {SourceFile[]} files The root file is first.
 * @property {(Line & {count: number})[]} hottestLines
 * @property {Func[]} functions
 * @property {Call[]} calls
 * @property {Verdict[]} verdicts Hottest first.
 * @property {{verdicts: Flip[], functions: Compared[]} | null} changes From the build without the profile, if there is one.
 * @property {Pass[]} passes
 * @property {[file: number, line: number, column: number, inlinedAt: number][]} places Place 0 is nowhere.
 * @property {{title: string, unit: string, about: string, boxes: FlameBox[]} | null} flame The first box is the whole.
 */

/**
 * @typedef {object} FlameBox A function, as called by the box above it.
 * @property {string} name
 * @property {number} depth
 * @property {number} start The amount to its left.
 * @property {number} amount
 * @property {number | null} file Null for the runtime and for C.
 * @property {number} line Its costliest.
 */

/**
 * @typedef {object} Training
 * @property {number} runs
 * @property {number | null} samples Null if it was made with counters.
 * @property {string | null} shortcoming Why it says too little.
 * @property {{matched: string, functions: Fit[]}} check What `kelvin profile check` prints.
 */

/**
 * @typedef {object} Profile
 * @property {Training | null} training Null if the counts came with the IR.
 * @property {number} hot The lowest hot count.
 * @property {number} cold The highest cold count.
 * @property {number} hotPercentile
 * @property {number} coldPercentile
 * @property {number} workingSet
 * @property {{count: number, blocks: number, size: number}[]} histogram The lowest count is first.
 */

/**
 * @typedef {object} Fit
 * @property {string} name
 * @property {string} change
 * @property {string | null} new_name
 * @property {string} share
 * @property {number} blocks
 * @property {number} blocks_kept
 */

/**
 * @typedef {object} SourceFile
 * @property {string} path
 * @property {string} text
 * @property {LineCounts[]} lines
 * @property {Branch[]} branches
 * @property {IndirectCall[]} targets
 */

/** @typedef {[line: number, hottest: number, first: number, isEstimate: boolean]} LineCounts Of its statements. */
/** @typedef {{line: number, column: number, arms: {line: number, count: number}[]}} Branch */
/** @typedef {{line: number, column: number, targets: {name: string, count: number}[]}} IndirectCall */
/** @typedef {{name: string, family: string, about: string}} Pass Its verdicts go under its family's name. */
/** @typedef {{file: number, line: number}} Line */
/** @typedef {Line & {column: number, from: number, to: number, count: number}} Call */

/**
 * @typedef {object} Func
 * @property {string} name
 * @property {number} file
 * @property {number} line
 * @property {boolean} isCoroutine
 * @property {boolean} isWritten The compiler did not make it up.
 * @property {boolean} isMeasured
 * @property {number} entries
 * @property {number} peak The count of its hottest block.
 * @property {number} work As it was written.
 * @property {string} share Of all the work.
 * @property {Stage[]} stages
 * @property {number} bytes
 * @property {Row[]} assembly
 */

/**
 * @typedef {object} Stage
 * @property {string | null} pass Null for the function as it was lowered.
 * @property {number} size
 * @property {number} work
 * @property {(Row | number)[]} edits A row to add, or how many to keep, or if negative, to remove.
 */

/** @typedef {[text: string, place: number, role?: Role]} Row */
/** @typedef {{entries?: number, block?: number, edges?: [to: number, count: number][], offset?: number}} Role */

/**
 * @typedef {object} Verdict
 * @property {string} pass
 * @property {number} file
 * @property {number} line
 * @property {number} column
 * @property {number} func The function that held the site, or that the verdict is about.
 * @property {string} writtenIn
 * @property {string | null} subject
 * @property {string} unnamed What it is about, if there is no subject.
 * @property {boolean} isAboutFunction
 * @property {boolean} applied
 * @property {number | null} count
 * @property {boolean} isEstimate Its count was inferred.
 * @property {string} outcome
 * @property {string} reason
 * @property {Record<string, number | null>} numbers
 * @property {Slot[]} slots
 */

/** @typedef {{with: Verdict, without: Verdict}} Flip */
/** @typedef {{size: number, share: string | null, isEstimate: boolean} | null} Compiled Null if none of it is left. */
/** @typedef {{name: string, with: Compiled, without: Compiled}} Compared A function after the last pass. */
/** @typedef {{offset: number, bytes: number, holds: Held[], suspends: Line[], children: number[]}} Slot */
/** @typedef {{name: string, span: string}} Held The span follows the name, and tells the suspends that it crosses. */
/** @typedef {"hot" | "warm" | "cold" | "never"} Heat */

/** @type {Report} */
export const report = JSON.parse(document.getElementById("data")?.textContent ?? "");

export const isMeasured = report.functions.some((func) => func.isMeasured);

/** The functions that have any code, the most work first. */
export const byWork = report.functions.filter((func) => func.stages.length > 0).sort((a, b) => b.work - a.work);

export const totalWork = sum(byWork, (func) => func.work);

export const functionNamed = new Map(byWork.map((func) => [func.name, func]));

/** @param {number} count @returns {Heat} */
export function heatOf(count) {
  if (!report.profile || !isMeasured) return "warm";
  if (count === 0) return "never";
  if (count >= report.profile.hot) return "hot";
  return count <= report.profile.cold ? "cold" : "warm";
}

/**
 * The line of a place, and then those of the calls that it was inlined through.
 * @param {number} place
 */
export function linesOf(place) {
  /** @type {Line[]} */
  const lines = [];
  for (let at = place; at !== 0; at = report.places[at][3]) {
    lines.push({ file: report.places[at][0], line: report.places[at][1] });
  }
  return lines;
}

/** Whether the row came from the line, or from a call on it that was inlined. @param {Row} row @param {Line} at */
export function isFrom([, place], at) {
  return linesOf(place).some(({ file, line }) => file === at.file && line === at.line);
}

/** @param {Line} at */
export function lineKey(at) {
  return `${at.file}:${at.line}`;
}

/** @template T @param {T[]} items @param {(item: T) => number} measure */
export function sum(items, measure) {
  return items.reduce((total, item) => total + measure(item), 0);
}

/** @template T @param {T[]} items @param {(item: T) => number} measure */
export function largest(items, measure) {
  return items.reduce((most, item) => Math.max(most, measure(item)), 0);
}

/** @template T, K @param {T[]} items @param {(item: T) => K} key */
export function groupBy(items, key) {
  /** @type {Map<K, T[]>} */
  const groups = new Map();
  for (const item of items) {
    const group = groups.get(key(item));
    if (group) group.push(item);
    else groups.set(key(item), [item]);
  }
  return groups;
}
