/** The page: its tabs, its theme, the keys that work anywhere, and its watch on the database. */

import { FRESH } from "./graph/banner.js";
import { call, database } from "./lib/api.js";
import { fill, h, isTyping } from "./lib/dom.js";
import { changedModels, noteModels } from "./lib/rereading.js";
import { link, Route } from "./lib/route.js";
import { diffView } from "./views/diff.js";
import { graphView } from "./views/graph.js";
import { memoryView } from "./views/memory.js";
import { modelsView } from "./views/models.js";
import { queryView } from "./views/query.js";

const WATCH_MILLISECONDS = 2000;

/** @param {string} id */
const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

const makers = { Models: modelsView, Graph: graphView, Query: queryView, Memory: memoryView, Diff: diffView };
const tabs = Object.entries(makers).map(([label, make]) => {
  const name = label.toLowerCase();
  return { name, label, view: make(), anchor: h("a", { href: link(name) }, label) };
});

async function show() {
  part("news").hidden = true;
  const route = new Route();
  const current = tabs.find(({ name }) => name === route.view) ?? tabs[0];
  for (const tab of tabs) {
    tab.view.element.hidden = tab !== current;
    tab.anchor.ariaCurrent = tab === current ? "page" : null;
    tab.anchor.href = tab === current ? route.with({}) : nextLink(new Route(tab.anchor.hash), route);
  }
  document.title = [route.text("model"), current.label, "graphdb"].filter(Boolean).join(" · ");
  await current.view.show(route);
  await noteModels(route);
}

/** The list follows every ingest, and a picture that of its own model. An answer stays until it is run again. */
async function follow() {
  const route = new Route();
  if (route.view === "models") return show();
  const changed = route.view === "query" ? [] : await changedModels(route);
  if (!changed.length || !route.isCurrent) return;
  const unnumbered = { ...FRESH, node: null, step: null, page: null, opened: route.params.getAll("opened") };
  history.replaceState(null, "", route.with(unnumbered));
  await show();
  fill(part("news"), `${changed.join(" and ")} changed in the database. This is the latest.`).hidden = false;
}

/** A tab leads back to where it was left, unless another model has been opened since. @param {Route} left @param {Route} now */
function nextLink(left, now) {
  const isOfOneModel = (/** @type {Route} */ route) => route.view === "graph" || route.view === "memory";
  if (!isOfOneModel(now) || !now.text("model")) return left.with({});
  if (left.view === "diff" && !left.text("after")) return link("diff", { before: now.text("model") });
  return isOfOneModel(left) && left.to("") !== now.to("") ? now.to(left.view) : left.with({});
}

/** Return whether the database has changed since the last look. */
async function watch() {
  try {
    const { title, version } = await call("state");
    const hasChanged = version !== database.version;
    database.version = version;
    if (part("source").textContent !== title) fill(part("source"), title);
    part("offline").hidden = true;
    return hasChanged;
  } catch (error) {
    fill(part("offline"), /** @type {Error} */ (error).message.replaceAll("`", "")).hidden = false;
    return false;
  }
}

function switchTheme() {
  const root = document.documentElement;
  root.dataset.theme = root.dataset.theme === "dark" ? "light" : "dark";
  localStorage.setItem("theme", root.dataset.theme);
}

/** @param {KeyboardEvent} event */
function press(event) {
  if (event.key === "Escape" && event.target instanceof HTMLInputElement && !event.defaultPrevented)
    event.target.blur();
  if (isTyping(event) || event.ctrlKey || event.metaKey || event.altKey) return;
  const row = document.querySelector("main > :not([hidden]) .table tbody tr");
  const field = document.querySelector("main > :not([hidden]) :is([type=search], textarea)");
  const button = [...document.querySelectorAll("main > :not([hidden]) [aria-keyshortcuts]")].find(
    (each) => each.ariaKeyShortcuts === event.key,
  );
  if (button instanceof HTMLElement) button.click();
  else if (/^[1-9]$/.test(event.key)) tabs[Number(event.key) - 1]?.anchor.click();
  else if (event.key === "?") part("keys").togglePopover();
  else if (event.key === "/" && field instanceof HTMLElement) field.focus();
  else if (event.key === "ArrowDown" && event.target === document.body && row instanceof HTMLElement)
    row.focus();
  else return;
  event.preventDefault();
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)").matches;
document.documentElement.dataset.theme = localStorage.getItem("theme") ?? (prefersDark ? "dark" : "light");
fill(
  part("tabs"),
  tabs.map(({ anchor }) => anchor),
);
fill(
  part("view"),
  tabs.map(({ view }) => Object.assign(view.element, { hidden: true })),
);
part("theme").addEventListener("click", switchTheme);
addEventListener("keydown", press);
await watch();
addEventListener("hashchange", show);
show();
setInterval(async () => {
  if (!document.hidden && (await watch())) follow();
}, WATCH_MILLISECONDS);
