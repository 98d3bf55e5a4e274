// The pane of results: what the program printed, and what it cost with and without the profile.

import { grouped, html, percent, refill } from "../../src/report/web/dom.js";

/** @import { Printed, Ran } from "./protocol.js" */

/** @type {[string, (ran: Ran) => number][]} */
const MEASURES = [
  ["Instructions run", (ran) => ran.instructions],
  ["Allocations", (ran) => ran.allocations],
  ["Bytes allocated", (ran) => ran.bytesAllocated],
  ["Bytes of machine code", (ran) => ran.codeBytes],
];

const WELCOME = [
  ["Run", "builds the program with no profile, and runs it in the interpreter."],
  ["Train", "runs a build with counters on the arguments for training, and keeps the profile."],
  ["Rebuild", "optimizes with that profile, and compares the two builds. The report then says why they differ."],
];

/** @param {number} before @param {number} after */
function change(before, after) {
  if (before === after) return "the same";
  const difference = Math.abs(after - before);
  const amount = before > 0 && difference >= before / 100 ? percent(difference, before) : grouped(difference);
  return html("span", after < before ? "better" : "worse", `${after < before ? "−" : "+"}${amount}`);
}

export class Results {
  #costs = html("div", "costs");
  #output = html("pre", { class: "output", tabindex: 0, "aria-label": "Output" });
  element = html("div", "results", this.#costs, this.#output);

  welcome() {
    this.clear();
    refill(
      this.#costs,
      html(
        "ol",
        "welcome",
        WELCOME.map(([step, what]) => html("li", {}, html("b", {}, step), ` ${what}`)),
      ),
    );
  }

  clear() {
    refill(this.#costs);
    refill(this.#output);
    this.element.classList.remove("outdated");
  }

  /** They are of a program or a build that has since been changed. */
  outdate() {
    this.element.classList.add("outdated");
  }

  /** @param {Printed[]} printed */
  print(printed) {
    this.#output.append(...printed.map(([stream, text]) => html("span", stream, text)));
  }

  /** @param {Ran} plain @param {Ran} [guided] */
  showCosts(plain, guided) {
    const headings = ["", "No profile", ...(guided ? ["With it", "Change"] : [])];
    const rows = MEASURES.map(([name, of]) => {
      const cells = [grouped(of(plain)), ...(guided ? [grouped(of(guided)), change(of(plain), of(guided))] : [])];
      return html(
        "tr",
        {},
        html("th", { scope: "row" }, name),
        cells.map((cell) => html("td", "number", cell)),
      );
    });
    const head = html(
      "thead",
      {},
      html(
        "tr",
        {},
        headings.map((it) => html("th", "number", it)),
      ),
    );
    const about =
      "These are the interpreter's instructions, so they do not show what layout or registers gain on a real machine.";
    refill(this.#costs, html("table", {}, head, html("tbody", {}, rows)), guided && html("p", "about", about));
  }
}
