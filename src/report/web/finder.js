// Finds a function by any part of its name, from every view.

import { byWork } from "./data.js";
import { counted, html, refill } from "./dom.js";
import { hasFrame } from "./frames.js";
import { pipelineParams } from "./pipeline.js";
import { address, currentRoute } from "./route.js";
import { lineName } from "./widgets.js";

/** @import { Func } from "./data.js" */

const MAX_FOUND = 12;

/** In the present view if that can show it, and otherwise in the pipeline. @param {Func} func */
function addressOf(func) {
  const { name } = currentRoute();
  if (name === "source" && func.line > 0) return address(name, { file: func.file, line: func.line });
  if (name === "frames" && hasFrame(func.name)) return address(name, { function: func.name });
  return address("pipeline", name === "pipeline" ? pipelineParams(func) : { function: func.name });
}

/** That of the very name first, and then the most work first. @param {string} text */
function functionsLike(text) {
  const words = text.toLowerCase().split(" ");
  const found = byWork.filter((func) => words.every((word) => func.name.toLowerCase().includes(word)));
  return found.sort((a, b) => Number(b.name === text) - Number(a.name === text));
}

export class Finder {
  /** @type {HTMLElement[]} */
  #links = [];
  #picked = 0;
  #input = html("input", {
    "aria-label": "Part of a name",
    placeholder: "Part of a name",
    input: () => this.#search(),
  });
  #results = html("div", { click: () => this.element.close() });
  #total = html("p", "about");
  element = html(
    "dialog",
    { class: "finder", "aria-label": "Find a function", closedby: "any" },
    this.#input,
    this.#results,
    this.#total,
  );

  constructor() {
    this.#input.addEventListener("keydown", (event) => this.#press(event));
  }

  open() {
    this.#input.value = "";
    this.#search();
    this.element.showModal();
  }

  #search() {
    const found = functionsLike(this.#input.value.trim());
    this.#links = found.slice(0, MAX_FOUND).map((func) => {
      const place = html("span", "about", func.line > 0 && lineName(func));
      return html("a", { class: "spread", href: addressOf(func) }, html("span", "name", func.name), place);
    });
    refill(this.#results, this.#links);
    this.#total.textContent = found.length > 0 ? counted(found.length, "function") : "There is no such function.";
    this.#pick(0);
  }

  /** @param {number} picked */
  #pick(picked) {
    this.#picked = Math.max(0, Math.min(this.#links.length - 1, picked));
    for (const [index, link] of this.#links.entries()) link.ariaCurrent = String(index === this.#picked);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (event.key === "Enter") this.#links[this.#picked]?.click();
    else if (event.key === "ArrowDown") this.#pick(this.#picked + 1);
    else if (event.key === "ArrowUp") this.#pick(this.#picked - 1);
    else return;
    event.preventDefault();
  }
}
