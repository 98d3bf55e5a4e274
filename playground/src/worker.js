// Runs the compiler, off the page's thread. The first message is the WebAssembly, and each later one a request.
//
// It is started from its text, so it can import nothing.

/** @import { Message, Printed } from "./protocol.js" */

/** As in `src/playground/exports.rs`. */
const [ANSWER, STDOUT, STDERR] = [0, 1, 2];
/** Output beyond this many bytes is dropped. */
const MOST_OUTPUT = 200_000;
/** So many writes are passed on at once, and later ones in batches, so that a flood cannot choke the page. */
const PROMPT_WRITES = 200;
const BATCH_MS = 50;

/** @param {Message} message */
const send = (message) => postMessage(message);

class Output {
  /** @type {Printed[]} */
  waiting = [];
  /** A character may be split between two writes. */
  decoders = { stdout: new TextDecoder(), stderr: new TextDecoder() };
  bytes = 0;
  writes = 0;
  sentAt = 0;

  /** @param {"stdout" | "stderr"} stream @param {Uint8Array} bytes */
  write(stream, bytes) {
    // The message of a panic is wanted even after a flood.
    const room = (stream === "stderr" ? 1.1 : 1) * MOST_OUTPUT - this.bytes;
    if (room <= 0) return;
    const [text, last] = [this.decoders[stream].decode(bytes.subarray(0, room), { stream: true }), this.waiting.at(-1)];
    if (last?.[0] === stream) last[1] += text;
    else this.waiting.push([stream, text]);
    this.bytes += Math.min(bytes.length, room);
    const isFull = bytes.length >= room;
    if (isFull) this.waiting.push(["note", "\nThe rest of the output is not shown.\n"]);
    if (isFull || ++this.writes <= PROMPT_WRITES || performance.now() - this.sentAt > BATCH_MS) this.flush();
  }

  flush() {
    send({ printed: this.waiting.splice(0) });
    this.sentAt = performance.now();
  }
}

/**
 * Each request has an instance of its own, so none inherits the memory or the failure of another.
 * @param {WebAssembly.Module} module @param {string} request @returns {Promise<Message>}
 */
async function answer(module, request) {
  const output = new Output();
  let [reply, panic] = ["", ""];
  /** @param {number} channel @param {number} start @param {number} length */
  const receive = (channel, start, length) => {
    const bytes = new Uint8Array(kelvin.memory.buffer, start >>> 0, length >>> 0);
    if (channel === STDOUT || channel === STDERR) output.write(channel === STDOUT ? "stdout" : "stderr", bytes);
    else if (channel === ANSWER) reply = new TextDecoder().decode(bytes);
    else panic = new TextDecoder().decode(bytes);
  };
  const instance = await WebAssembly.instantiate(module, {
    worker: { receive, milliseconds: () => performance.now() },
  });
  const kelvin =
    /** @type {{memory: WebAssembly.Memory, allocate(length: number): number, handle(start: number, length: number): void}} */ (
      instance.exports
    );
  try {
    const bytes = new TextEncoder().encode(request);
    const start = kelvin.allocate(bytes.length) >>> 0;
    new Uint8Array(kelvin.memory.buffer).set(bytes, start);
    kelvin.handle(start, bytes.length);
    const parsed = JSON.parse(reply);
    return "error" in parsed ? parsed : { answer: parsed };
  } catch (error) {
    if (panic) return { error: `internal error: ${panic}` };
    return { error: `error: this program needs more memory or stack than the browser gives the compiler (${error})` };
  } finally {
    output.flush();
  }
}

/** @type {Promise<WebAssembly.Module> | undefined} */
let compiled;

self.onmessage = async ({ data }) => {
  if (!compiled) compiled = WebAssembly.compile(data);
  else send(await compiled.then((module) => answer(module, data)).catch((error) => ({ error: `error: ${error}` })));
};
