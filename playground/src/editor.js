// The editor: CodeMirror, with Kelvin's colours and the compiler's errors.

import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { bracketMatching, HighlightStyle, indentUnit, StreamLanguage, syntaxHighlighting } from "@codemirror/language";
import { linter, lintGutter, lintKeymap } from "@codemirror/lint";
import { searchKeymap } from "@codemirror/search";
import { EditorView, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { KEYWORDS } from "../../src/report/web/syntax.js";

/** @import { Diagnostic } from "./protocol.js" */

const CHECK_DELAY_MS = 300;
const keywords = new Set(KEYWORDS.split(" "));

const kelvin = StreamLanguage.define({
  startState: () => ({ isInComment: false }),
  languageData: { commentTokens: { line: "//" } },
  token(stream, state) {
    if (state.isInComment || stream.match("/*")) {
      state.isInComment = !stream.match(/^.*?\*\//);
      if (state.isInComment) stream.skipToEnd();
      return "comment";
    }
    if (stream.match(/^\/\/.*/)) return "comment";
    if (stream.match(/^"([^"\\]|\\.)*"|^'([^'\\]|\\.)*'/)) return "string";
    if (stream.match(/^\d\w*(\.\d\w*)?/)) return "number";
    if (stream.match(/^@\w+|^value(?=\s+struct\b)/)) return "keyword";
    if (!stream.match(/^\p{XID_Continue}+/u)) stream.next();
    return keywords.has(stream.current()) ? "keyword" : null;
  },
});

/** The classes are the report's. */
const colours = HighlightStyle.define(
  /** @type {const} */ (["comment", "string", "number", "keyword"]).map((kind) => ({ tag: tags[kind], class: kind })),
);

/**
 * @param {object} hooks
 * @param {(source: string) => Promise<Diagnostic[]>} hooks.check
 * @param {() => void} hooks.edited
 */
export function makeEditor({ check, edited }) {
  return new EditorView({
    extensions: [
      lineNumbers(),
      lintGutter(),
      EditorView.lineWrapping,
      history(),
      bracketMatching(),
      indentUnit.of("    "),
      kelvin,
      syntaxHighlighting(colours),
      linter((view) => check(view.state.doc.toString()), { delay: CHECK_DELAY_MS }),
      // The page takes Ctrl+Enter for running.
      keymap.of([
        { key: "Mod-Enter", run: () => true },
        ...defaultKeymap,
        ...historyKeymap,
        ...searchKeymap,
        ...lintKeymap,
        indentWithTab,
      ]),
      EditorView.updateListener.of((update) => update.docChanged && edited()),
      EditorView.contentAttributes.of({ "aria-label": "The program" }),
    ],
  });
}
