// The program travels in the page's address, after `#`, so no server ever sees it.

import { pack, unpack } from "./packing.js";

/** @typedef {{source: string, args: string, training: string, input: string, level: string}} Program */

/** Saved links must go on working, so a new format needs a new prefix. */
const PREFIX = "#v1=";

/** Brings the address up to date, so that a reload loses nothing. @param {Program} program */
export async function keepInAddress(program) {
  const packed = await pack(JSON.stringify(program), "deflate");
  history.replaceState(null, "", PREFIX + packed.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", ""));
}

/** Null if the address holds none. @returns {Promise<Program | null>} */
export async function programInAddress() {
  if (location.hash === "") return null;
  try {
    const packed = location.hash.replace(PREFIX, "").replaceAll("-", "+").replaceAll("_", "/");
    const { source, args, training, input, level } = JSON.parse(await (await unpack(packed, "deflate")).text());
    if ([source, args, training, input, level].every((part) => typeof part === "string")) {
      return { source, args, training, input, level };
    }
  } catch {
    // Whatever is wrong with it, the user can only ask for it again.
  }
  throw new Error("This link is damaged or cut short, so its program cannot be shown.");
}
