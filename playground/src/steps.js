// Run, train and rebuild: the three steps, and the profile that passes from the second to the third.

import { counted } from "../../src/report/web/dom.js";
import { Compiler, Stopped } from "./compiler.js";

/** @import { Program } from "./link.js" */
/** @import { Printed, Ran, Request } from "./protocol.js" */
/** @import { Results } from "./results.js" */

/** @param {Ran} ran */
const ending = ({ status }) => (status === 0 ? "" : ` It ended with status ${status}.`);

export class Steps {
  /** @type {number[] | null} */
  profile = null;
  isBusy = false;
  /** A worker of their own, so that errors are still found while a program runs. */
  #compiler = new Compiler();

  /** @param {Results} results @param {(status: string) => void} say Called on every change. */
  constructor(results, say) {
    this.results = results;
    this.say = say;
  }

  stop() {
    if (this.isBusy) this.#compiler.stop();
  }

  /** @param {"run" | "train" | "rebuild"} step @param {Program} program @param {string} target */
  async take(step, program, target) {
    if (this.isBusy) return;
    this.isBusy = true;
    this.results.clear();
    this.say({ run: "Running…", train: "Training…", rebuild: "Running both builds…" }[step]);
    const { source, level, args, training, input } = program;
    const request = { source, level, target, input, args: step === "train" ? training : args };
    const status = await this[step]({ ...request, action: "run" }).catch((/** @type {Error} */ error) => {
      if (error instanceof Stopped) return "Stopped.";
      this.results.print([["stderr", error.message]]);
      return "It could not be run.";
    });
    this.isBusy = false;
    this.say(status);
  }

  #print = (/** @type {Printed[]} */ printed) => this.results.print(printed);

  /** @param {Request} request */
  async run(request) {
    const ran = await this.#compiler.ask(request, this.#print);
    this.results.showCosts(ran);
    return `It ran without a profile.${ending(ran)}`;
  }

  /** @param {Request} request */
  async train(request) {
    const ran = await this.#compiler.ask({ ...request, action: "train" }, this.#print);
    this.profile = ran.profile;
    return `Trained on ${counted(ran.instructions, "instruction")}.${ending(ran)} Now rebuild.`;
  }

  /** @param {Request} request */
  async rebuild(request) {
    const guided = await this.#compiler.ask({ ...request, profile: this.profile }, this.#print);
    this.results.showCosts(await this.#compiler.ask(request), guided);
    const stale = guided.matched ? ` The source has changed, and ${guided.matched} of the profile still matches.` : "";
    return `It ran with the profile, and again without.${ending(guided)}${stale}`;
  }
}
