// The bar at the top, the keys, and the view that the address names.

import { report } from "./data.js";
import { decisionsView } from "./decisions.js";
import { html, refill } from "./dom.js";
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
].map((tab) => ({ ...tab, link: html("a", { href: address(tab.name) }, tab.title) }));

const KEY_HELP = [
  [`1 to ${TABS.length}`, "go to a view"],
  ["Tab", "move between lists and controls"],
  ["↑ ↓", "pick the row above or below"],
  ["n p", "next or previous hot line, change or lit instruction"],
  ["[ ]", "the stage before or after"],
  ["/", "search the decisions, or choose a function"],
  ["Esc", "pick nothing"],
  ["?", "this list"],
];

const stageArea = html("main", { tabindex: "-1" });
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
  // The arrow keys go to the view's main part, also if what had the focus has been replaced.
  if (isNew || document.activeElement === document.body) {
    const listings = [...stageArea.querySelectorAll("[role=listbox]"), ...stageArea.querySelectorAll(".scroller")];
    /** @type {HTMLElement} */ (listings.at(-1) ?? stageArea).focus({ preventScroll: true });
  }
}

/** @param {KeyboardEvent} event */
function pressKey(event) {
  const isTyping = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
  // Some layouts need AltGr, which reads as both Control and Alt, for brackets.
  if (isTyping || help.open || event.metaKey || event.ctrlKey !== event.altKey) return;
  const tab = TABS[Number(event.key) - 1];
  const action = tab
    ? () => tab.link.click()
    : event.key === "?"
      ? () => help.showModal()
      : current?.view.keys?.[event.key];
  if (action) event.preventDefault();
  action?.();
}

function switchTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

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
    button("Theme", "Switch between light and dark", switchTheme),
    button("Keys", "List the keys (?)", () => help.showModal()),
  ),
  stageArea,
  help,
);
addEventListener("keydown", pressKey);
followRoute(showRoute);
