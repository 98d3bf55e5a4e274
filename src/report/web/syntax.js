// Colours source, IR and assembly.

import { html } from "./dom.js";

/** @typedef {[kind: string, text: string]} Piece */

export const KEYWORDS =
  "await become break by const continue coro else enum export extern false fn for if impl import in let match nil " +
  "pub return self struct true type var while yield yields";

const WORD = String.raw`[\p{XID_Start}_]\p{XID_Continue}*`;
const QUOTED = String.raw`"[^"\\\n]*(?:\\.[^"\\\n]*)*"`;
const NUMBER = String.raw`\d\w*(?:\.\d\w*)?`;

/** Each group is named for its colour. Other words are matched whole, so that nothing is found inside them. */
const KELVIN_TOKENS = new RegExp(
  [
    String.raw`(?<comment>//.*|/\*[^]*?\*/)`,
    String.raw`(?<string>${QUOTED}|'(?:[^'\\\n]|\\.)*')`,
    String.raw`(?<keyword>@\w+|(?:${KEYWORDS.replaceAll(" ", "|")})(?!\p{XID_Continue})|value(?=\s+struct\b))`,
    `(?<number>${NUMBER})|${WORD}`,
  ].join("|"),
  "gu",
);

const CODE_TOKENS = new RegExp(
  [
    String.raw`(?<string>${QUOTED})|(?<comment> count [\d.e]+)|(?<label>\bb\d+\b|\.L\w+)`,
    String.raw`(?<keyword>(?<=^|= )[a-z][\w.]*(?= [^=]|$))`,
    String.raw`(?<number>${NUMBER})|${WORD}(?:\.\w+)*`,
  ].join("|"),
  "gu",
);

/** @param {string} text @param {RegExp} tokens */
function cut(text, tokens) {
  /** @type {Piece[]} */
  const pieces = [];
  let end = 0;
  for (const match of text.matchAll(tokens)) {
    const kind = Object.keys(match.groups ?? {}).find((name) => match.groups?.[name] !== undefined);
    if (kind === undefined) continue;
    pieces.push(["", text.slice(end, match.index)], [kind, match[0]]);
    end = match.index + match[0].length;
  }
  pieces.push(["", text.slice(end)]);
  return pieces;
}

/** The file is read whole, since a comment may span lines. @param {string} text */
export function sourceLines(text) {
  /** @type {Piece[][]} */
  const lines = [[]];
  for (const [kind, piece] of cut(text.replaceAll("\r\n", "\n").replace(/\n$/, ""), KELVIN_TOKENS)) {
    for (const [index, part] of piece.split("\n").entries()) {
      if (index > 0) lines.push([]);
      lines[lines.length - 1].push([kind, part]);
    }
  }
  return lines;
}

/** @param {Piece[]} pieces */
export function coloured(pieces) {
  return pieces.map(([kind, text]) => (kind ? html("span", kind, text) : text));
}

/** A row of IR or assembly. @param {string} text */
export function colouredCode(text) {
  return coloured(cut(text, CODE_TOKENS));
}
