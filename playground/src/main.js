// The page: its controls, and what each of them does.

import { html, refill } from "../../src/report/web/dom.js";
import { Compiler } from "./compiler.js";
import { makeEditor } from "./editor.js";
import { keepInAddress, programInAddress } from "./link.js";
import { Results } from "./results.js";
import { Steps } from "./steps.js";
import { BuildView } from "./views.js";

/** @import { Program } from "./link.js" */

const FIRST_SAMPLE = SAMPLES.findIndex(({ title }) => title.includes("values"));
/** The address and the open view follow the editor once it has been still for this long. */
const SETTLE_MS = 500;
const TABS = /** @type {const} */ ([
  ["results", "Results"],
  ["report", "Report"],
  ["ir", "IR"],
  ["assembly", "Assembly"],
]);

/** @param {string} name @param {string[][]} choices Each is a value and its words. @param {() => void} change */
function menu(name, choices, change) {
  const options = choices.map(([value, words]) => html("option", { value: value || undefined }, words));
  return html("select", { name, "aria-label": name, change }, options);
}

/** @param {string} name */
const field = (name) => html("input", { name, input: changed, autocapitalize: "off", spellcheck: "false" });

/** @param {"run" | "train" | "rebuild"} step @param {string} words */
const stepButton = (step, words) => html("button", { name: step, class: "step", click: () => take(step) }, words);

const compiler = new Compiler();
const [results, view] = [new Results(), new BuildView()];
const steps = new Steps(results, say);
const editor = makeEditor({
  check: (source) =>
    compiler.ask({ action: "check", source, level: "0", target: target.value }).then(
      (answer) => answer.diagnostics,
      (error) => [{ from: 0, to: 0, severity: "error", message: error.message }],
    ),
  edited: changed,
});
const sample = menu(
  "sample",
  SAMPLES.map(({ title }, index) => [String(index), title]),
  () => openSample(Number(sample.value)),
);
const level = menu(
  "level",
  ["2", "1", "0", "s"].map((it) => [it, `-O${it}`]),
  changed,
);
const target = menu(
  "target",
  [
    ["x86_64", "x86-64"],
    ["aarch64", "AArch64"],
  ],
  changed,
);
const [args, training] = [field("args"), field("training")];
const input = html("textarea", { name: "input", rows: 1, input: changed, spellcheck: "false" });
const usesProfile = html("input", { type: "checkbox", name: "guided", checked: "checked", change: showTab });
const profileChoice = html("label", "choice", usesProfile, " with the profile");
const [run, train, rebuild] = [
  stepButton("run", "Run"),
  stepButton("train", "Train"),
  stepButton("rebuild", "Rebuild"),
];
const stop = html("button", { name: "stop", click: () => steps.stop() }, "Stop");
const status = html("p", { class: "status", role: "status" });
const tabs = TABS.map(([name, words]) => html("button", { name, role: "tab", click: () => pickTab(name) }, words));

/** @type {(typeof TABS)[number][0]} */
let tab = "results";
/** @type {ReturnType<typeof setTimeout> | undefined} */
let settling;

/** @returns {Program} */
function program() {
  return {
    source: editor.state.doc.toString(),
    args: args.value,
    training: training.value,
    input: input.value,
    level: level.value,
  };
}

/** @param {string} words */
function say(words) {
  refill(status, words);
  run.disabled = train.disabled = steps.isBusy;
  rebuild.disabled = steps.isBusy || !steps.profile;
  stop.disabled = !steps.isBusy;
  showTab();
}

/** @param {"run" | "train" | "rebuild"} step */
function take(step) {
  tab = "results";
  steps.take(step, program(), target.value);
}

/** @param {typeof tab} name */
function pickTab(name) {
  tab = name;
  showTab();
}

function showTab() {
  for (const button of tabs) button.ariaSelected = String(button.name === tab);
  results.element.hidden = tab !== "results";
  view.element.hidden = tab === "results";
  profileChoice.hidden = tab === "results" || !steps.profile;
  document.body.dataset.tab = tab;
  if (tab === "results") return;
  const { source, level } = program();
  view.show(compiler, {
    action: tab,
    source,
    level,
    target: target.value,
    profile: usesProfile.checked ? steps.profile : null,
  });
}

function changed() {
  results.outdate();
  clearTimeout(settling);
  settling = setTimeout(() => {
    keepInAddress(program());
    showTab();
  }, SETTLE_MS);
}

/** Undo brings the old text back. @param {Program} opened @param {string} words */
function open(opened, words) {
  steps.stop();
  steps.profile = null;
  editor.dispatch({
    changes: { from: 0, to: editor.state.doc.length, insert: opened.source },
    selection: { anchor: 0 },
    scrollIntoView: true,
  });
  [args.value, training.value, input.value] = [opened.args, opened.training, opened.input];
  level.value = [...level.options].some((it) => it.value === opened.level) ? opened.level : "2";
  sample.selectedIndex = SAMPLES.findIndex(({ source }) => source === opened.source);
  results.welcome();
  say(words);
}

/** @param {number} index */
function openSample(index, words = "") {
  open({ ...SAMPLES[index], input: "", level: "2" }, words);
}

async function openAddress() {
  const linked = await programInAddress().catch((/** @type {Error} */ error) => error);
  if (linked && !(linked instanceof Error)) return open(linked, "");
  openSample(FIRST_SAMPLE, linked?.message);
  // The address stays as it came until there is an edit to keep.
  clearTimeout(settling);
}

async function share() {
  await keepInAddress(program());
  const isCopied = await navigator.clipboard?.writeText(location.href).then(
    () => true,
    () => false,
  );
  say(
    isCopied ? "The link is copied. It carries the program and its arguments." : "The page's address is now the link.",
  );
}

/** @param {string} words @param {HTMLElement} control */
const labelled = (words, control) => html("label", {}, html("span", "about", words), control);

const title = html("h1", {}, html("span", "brand", "Kelvin"), " playground");
const fields = [labelled("Arguments", args), labelled("For training", training), labelled("Standard input", input)];
document.body.append(
  html(
    "header",
    {},
    title,
    html("div", "tools", sample, level, target, html("button", { name: "share", click: share }, "Share")),
  ),
  html(
    "main",
    {},
    html(
      "section",
      "writing",
      editor.dom,
      html("div", "fields", fields),
      html("div", "steps", run, train, rebuild, stop, status),
    ),
    html(
      "section",
      "showing",
      html("div", "tabs", html("div", { role: "tablist" }, tabs), profileChoice),
      results.element,
      view.element,
    ),
  ),
);
addEventListener("keydown", (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && take("run"));
addEventListener("hashchange", openAddress);
openAddress();
