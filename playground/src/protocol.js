// What the page asks of the compiler, and what comes back. `src/playground/mod.rs` is the other side.

/**
 * @typedef {object} Request
 * @property {"check" | "run" | "train" | "report" | "assembly" | "ir"} action
 * @property {string} source
 * @property {string} level
 * @property {string} target
 * @property {number[] | null} [profile] The bytes of a profile to build with.
 * @property {string} [args] As a shell would split them.
 * @property {string} [input]
 */

/**
 * @typedef {object} Ran
 * @property {number} status
 * @property {number} instructions
 * @property {number} allocations
 * @property {number} bytesAllocated
 * @property {number} codeBytes
 * @property {string | null} matched How much of the profile fits the source, if not all of it does.
 * @property {number[] | null} profile What training recorded.
 */

/** @typedef {{from: number, to: number, severity: "error" | "warning", message: string}} Diagnostic */
/** @typedef {Ran & {text: string, diagnostics: Diagnostic[]}} Answer Each action fills in its own part. */
/** @typedef {[stream: "stdout" | "stderr" | "note", text: string]} Printed */
/** @typedef {{printed: Printed[]} | {answer: Answer} | {error: string}} Message From the worker. */

export {};
