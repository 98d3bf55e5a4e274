// The bar at the top, the keys, and the view that the address names.

import { changesView } from "./changes.js";
import { report } from "./data.js";
import { decisionsView } from "./decisions.js";
import { html, refill } from "./dom.js";
import { Finder } from "./finder.js";
import { flameView } from "./flame.js";
import { framesView } from "./frames.js";
import { overviewView } from "./overview.js";
import { pipelineView } from "./pipeline.js";
import { address, currentRoute, followRoute } from "./route.js";
import { sourceView } from "./source.js";
import { button } from "./widgets.js";

/** @import { View } from "./route.js" */

const TABS = [
  { name: "overview", title: "Overview", make: overviewView },
  { name: "source", title: "Source", make: sourceView },
  { name: "decisions", title: "Decisions", make: decisionsView },
  { name: "frames", title: "Frames", make: framesView },
  { name: "pipeline", title: "Pipeline", make: pipelineView },
  ...(report.flame ? [{ name: "flame", title: report.flame.title, make: flameView }] : []),
  ...(report.changes ? [{ name: "changes", title: "Changes", make: changesView }] : []),
].map((tab) => ({ ...tab, link: html("a", { href: address(tab.name) }, tab.title) }));

const KEY_HELP = [
  [`1 to ${TABS.length}`, "go to a view"],
  ["Tab", "move between lists and controls"],
  ["↑ ↓", "pick the row above or below"],
  ["n p", "next or previous hot line, change or lit instruction"],
  ["[ ]", "the stage before or after"],
  ["f", "find a function"],
  ["/", "the same, or in Decisions search those"],
  ["Esc", "leave a search, or pick nothing"],
  ["?", "this list"],
];

const stageArea = html("main", { tabindex: "-1" });
const finder = new Finder();
const help = html(
  "dialog",
  { "aria-label": "Keys", click: () => help.close() },
  html("h2", {}, "Keys"),
  KEY_HELP.map(([keys, action]) => html("p", {}, html("kbd", {}, keys), action)),
);

/** @type {{name: string, view: View} | undefined} */
let current;

function showRoute() {
  const { name, params } = currentRoute();
  const tab = TABS.find((it) => it.name === name) ?? TABS[0];
  const isNew = current?.name !== tab.name;
  if (!current || isNew) {
    current = { name: tab.name, view: tab.make() };
    refill(stageArea, current.view.element);
    stageArea.scrollTop = 0;
    for (const it of TABS) it.link.ariaCurrent = it === tab ? "page" : "false";
  }
  // A tab leads back to where it was left.
  tab.link.href = address(tab.name, Object.fromEntries(params));
  current.view.show?.(params);
  // Also if what had the focus has been replaced.
  if (isNew || document.activeElement === document.body) focusView();
}

/** The arrow keys then go to its main part. */
function focusView() {
  const listings = [...stageArea.querySelectorAll("[role=listbox]"), ...stageArea.querySelectorAll(".scroller")];
  /** @type {HTMLElement} */ (listings.at(-1) ?? stageArea).focus({ preventScroll: true });
}

/** Those of every view, which a view's own may replace. @type {Record<string, () => void>} */
const KEYS = {
  ...Object.fromEntries(TABS.map((tab, index) => [index + 1, () => tab.link.click()])),
  f: () => finder.open(),
  "/": () => finder.open(),
  "?": () => help.showModal(),
};

/** @param {KeyboardEvent} event */
function pressKey(event) {
  // Some layouts need AltGr, which reads as both Control and Alt, for brackets.
  if (help.open || finder.element.open || event.metaKey || event.ctrlKey !== event.altKey) return;
  const isTyping = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
  /** @type {Partial<typeof KEYS>} */
  const actions = isTyping ? { Escape: focusView } : { ...KEYS, ...current?.view.keys };
  const action = actions[event.key];
  if (action) event.preventDefault();
  action?.();
}

/** A browser may refuse a page its storage, and the theme then lasts until a reload. @param {string} [chosen] */
function applyTheme(chosen) {
  const { style } = document.documentElement;
  style.colorScheme = chosen ?? "";
  try {
    if (chosen) localStorage.setItem("kelvin-theme", chosen);
    else style.colorScheme = localStorage.getItem("kelvin-theme") ?? "";
  } catch {}
}

function switchTheme() {
  const { colorScheme } = document.documentElement.style;
  const isDark = colorScheme ? colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  applyTheme(isDark ? "light" : "dark");
}

applyTheme();
document.title = `${report.files[0].path} · Kelvin report`;
document.body.append(
  html(
    "header",
    {},
    html("h1", {}, html("span", "brand", "Kelvin"), " ", report.files[0].path),
    html(
      "nav",
      { "aria-label": "Views" },
      TABS.map((tab) => tab.link),
    ),
    html("span", "about build", report.build),
    button("Find", "Find a function (f)", KEYS.f),
    button("Theme", "Switch between light and dark", switchTheme),
    button("Keys", "List the keys (?)", KEYS["?"]),
  ),
  stageArea,
  finder.element,
  help,
);
addEventListener("keydown", pressKey);
followRoute(showRoute);
