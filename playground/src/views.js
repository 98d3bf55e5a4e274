// The panes that show a build: its report, its IR and its assembly.

import { html, refill } from "../../src/report/web/dom.js";
import { colouredCode } from "../../src/report/web/syntax.js";

/** More lines than this are not coloured, which would take seconds. */
const MOST_COLOURED = 5000;

/** The address of the report that is being shown. */
let reportUrl = "";

/** @param {string} page */
function reportPane(page) {
  URL.revokeObjectURL(reportUrl);
  reportUrl = URL.createObjectURL(new Blob([page], { type: "text/html" }));
  const save = html("a", { class: "save", href: reportUrl, download: "main.html" }, "Save this report");
  return [html("iframe", { src: reportUrl, title: "The report" }), save];
}

/** @param {string} text */
function codePane(text) {
  const lines = text.split("\n");
  /** @param {string} line */
  const coloured = (line) => [
    line.slice(0, line.length - line.trimStart().length),
    ...colouredCode(line.trimStart()),
    "\n",
  ];
  return html("pre", { class: "code", tabindex: 0 }, lines.length > MOST_COLOURED ? text : lines.flatMap(coloured));
}

export class BuildView {
  element = html("div", "built");
  /** What it shows or is about to, so that the same is not built twice and a late answer is dropped. */
  #wanted = "";

  /**
   * @param {import("./compiler.js").Compiler} compiler
   * @param {import("./protocol.js").Request} request
   */
  async show(compiler, request) {
    const key = JSON.stringify(request);
    if (key === this.#wanted) return;
    this.#wanted = key;
    refill(this.element, html("p", "about waiting", "Building…"));
    const outcome = await compiler.ask(request).catch((/** @type {Error} */ error) => error);
    if (key !== this.#wanted) return;
    if (outcome instanceof Error) refill(this.element, html("pre", "output", html("span", "stderr", outcome.message)));
    else refill(this.element, request.action === "report" ? reportPane(outcome.text) : codePane(outcome.text));
  }
}
