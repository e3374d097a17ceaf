/** The graph of one model: whole, or some nodes and tensors lit among their neighbours. */

import { FRESH, showBanner } from "../graph/banner.js";
import { Canvas } from "../graph/canvas.js";
import { FIGURES } from "../graph/colours.js";
import { modelPanel, nodePanel } from "../graph/panels.js";
import { Latest } from "../lib/api.js";
import { breakable, h } from "../lib/dom.js";
import { whole } from "../lib/format.js";
import { change, go, link, Route } from "../lib/route.js";
import { modelPicker } from "../parts/model-picker.js";
import { empty, Pane } from "../parts/pane.js";
import { SizesForm } from "../parts/sizes-form.js";
import { searchField } from "../parts/suggestions.js";

/** @import { GraphNode, Link, View } from "../types.js" */

/** @returns {View} */
export function graphView() {
  const pictures = new Latest("picture");
  const overviews = new Latest("overview");
  const nodes = new Latest("node");
  const canvas = new Canvas((node) => change({ node }));
  const panel = new Pane(h("aside", { class: "panel", "aria-label": "Details" }));
  const banner = h("p", { class: "banner" });
  const sizes = new SizesForm();
  const picker = modelPicker("Model", (model) => go(link("graph", { model, colour: colour.value })));
  let searched = ""; // the model that the text of the search is for
  const search = nodeSearch(canvas);
  const colour = h(
    "select",
    { onchange: () => change({ colour: colour.value }) },
    h("option", { value: "" }, "Family"),
    Object.entries(FIGURES).map(([value, { label }]) => h("option", { value }, label)),
  );

  /** @param {GraphNode} node */
  function renderNode(node) {
    panel.element.scrollTop = 0;
    return nodePanel(node, (target) => anchorTo(canvas, target), actionsOn(node));
  }

  /** @param {Route} route */
  async function show(route) {
    const { subject } = route;
    if (searched !== subject.model) search.input.value = "";
    searched = subject.model;
    picker.set(subject.model);
    colour.value = route.text("colour");
    showBanner(banner, route);
    sizes.show(subject.model ? [subject.model] : [], subject.sizes);
    panel.element.hidden = search.input.disabled = !subject.model;
    if (!subject.model) {
      canvas.showInstead(empty("No model is open", "Choose one above, or click one under Models."));
      return;
    }
    const node = route.number("node");
    const lit = { nodes: route.numbers("nodes"), tensors: route.numbers("tensors") };
    const folding = { ...canvas.folding(route), reveal: route.numbers("reveal") };
    const picture = pictures.get({ ...subject, ...lit, ...folding, whole: route.params.has("whole") });
    if (node === null) panel.show(overviews.get(subject), modelPanel, () => null);
    else panel.show(nodes.get({ ...subject, node }), renderNode);
    const isShown = await canvas.show(picture, { name: subject.model, colour: colour.value });
    if (!isShown || !route.isCurrent) return;
    canvas.point(node);
    if (document.activeElement === document.body || document.activeElement?.closest("[hidden]"))
      canvas.focus();
  }

  const tools = [picker.element, search.element, h("label", {}, "Colour", colour), sizes.element];
  const body = h(
    "div",
    { class: "row" },
    h("div", { class: "column" }, banner, canvas.element),
    panel.element,
  );
  return { element: h("div", { class: "view" }, h("div", { class: "toolbar" }, tools), body), show };
}

/** @param {Canvas} canvas */
function nodeSearch(canvas) {
  const searches = new Latest("search");
  const attributes = { type: "search", "aria-label": "Find a node", placeholder: "Find a node or module" };
  return searchField(attributes, async (text) => {
    if (!text.trim()) return [[], ""];
    const { modules, rows, total } = await searches.get({ ...new Route().subject, text });
    if (!total) return [[], "Nothing has that in its name"];
    /** @param {string} label @param {string} detail @param {Link} target */
    const item = (label, detail, target) => ({
      label,
      detail,
      accept: () => {
        go(linkToNode(canvas, target));
        canvas.focus();
      },
    });
    const items = [
      ...modules.map(({ path, module, node }) =>
        item(path, module ?? "module", { node, name: null, kind: "" }),
      ),
      ...rows.map((row) =>
        item(row.name ?? row.kind, [row.kind, row.scope].filter(Boolean).join(" in "), row),
      ),
    ];
    return [items, total > rows.length ? `and ${whole(total - rows.length)} more` : ""];
  });
}

/** Where the picture lacks the node, the link leads to one that has it. @param {Canvas} canvas @param {Link} target */
function linkToNode(canvas, { node, kind }) {
  const route = new Route();
  if (canvas.has(node)) return route.with({ node });
  const isFocused = (route.params.has("nodes") || route.params.has("tensors")) && !route.params.has("whole");
  const isStored = kind === "Parameter" || kind === "Constant";
  if (isFocused || isStored) return route.with({ ...FRESH, node, nodes: node });
  return route.with({ node, reveal: node, closed: null });
}

/** @param {Canvas} canvas @param {Link} target */
function anchorTo(canvas, target) {
  const anchor = h("a", { class: "node" }, h("b", {}, target.kind), " ", breakable(target.name));
  const aim = () => (anchor.href = linkToNode(canvas, target));
  aim();
  anchor.addEventListener("click", aim); // the picture may have changed since
  return anchor;
}

/** @param {GraphNode} node */
function actionsOn({ node, step, owner }) {
  /** @param {string} label @param {() => void} onclick */
  const button = (label, onclick) => h("button", { onclick }, label);
  const isInTimeline = step !== null && !owner;
  return [
    button("Neighbours", () => change({ ...FRESH, nodes: node })),
    isInTimeline && button("Memory here", () => go(new Route().to("memory", { step }))),
    button("Close", () => change({ node: null })),
  ];
}
