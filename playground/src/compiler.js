// The page's end of a worker that runs the compiler.

import { unpack } from "./packing.js";

/** @import { Answer, Message, Printed, Request } from "./protocol.js" */

const wasm = unpack(PACKED_COMPILER, "gzip").then((blob) => blob.arrayBuffer());
const script = URL.createObjectURL(new Blob([WORKER_SOURCE], { type: "text/javascript" }));

async function startWorker() {
  const worker = new Worker(script);
  worker.postMessage(await wasm);
  return worker;
}

export class Stopped extends Error {}

export class Compiler {
  #worker = startWorker();
  /** Requests wait for each other. @type {Promise<unknown>} */
  #last = Promise.resolve();
  #stopping = new AbortController();

  /**
   * Fails with the compiler's message, or with `Stopped`.
   * @param {Request} request @param {(printed: Printed[]) => void} print @returns {Promise<Answer>}
   */
  ask(request, print = () => {}) {
    const [started, { signal }] = [this.#worker, this.#stopping];
    const answer = Promise.all([started, this.#last]).then(
      ([worker]) =>
        new Promise((resolve, reject) => {
          signal.onabort = () => reject(new Stopped());
          if (signal.aborted) return reject(new Stopped());
          worker.onmessage = (/** @type {MessageEvent<Message>} */ { data }) => {
            if (signal.aborted) return;
            if ("printed" in data) print(data.printed);
            else if ("error" in data) reject(new Error(data.error));
            else resolve(data.answer);
          };
          // A lone surrogate is no text to the compiler.
          worker.postMessage(JSON.stringify(request, (_, it) => (typeof it === "string" ? it.toWellFormed() : it)));
        }),
    );
    this.#last = answer.catch(() => {});
    return answer;
  }

  /** Nothing else can interrupt WebAssembly, so the worker is replaced. */
  stop() {
    this.#stopping.abort();
    this.#worker.then((worker) => worker.terminate());
    [this.#worker, this.#stopping] = [startWorker(), new AbortController()];
  }
}
