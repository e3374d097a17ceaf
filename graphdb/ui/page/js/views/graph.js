/** The graph of one model: whole, or some nodes and tensors lit among their neighbours. */

import { Canvas } from "../graph/canvas.js";
import { FIGURES } from "../graph/colours.js";
import { modelPanel, nodePanel } from "../graph/panels.js";
import { Latest } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { counted, whole } from "../lib/format.js";
import { change, go, link, Route } from "../lib/route.js";
import { modelPicker } from "../parts/model-picker.js";
import { empty, Pane } from "../parts/pane.js";
import { SizesForm } from "../parts/sizes-form.js";
import { searchField } from "../parts/suggestions.js";

/** @import { GraphNode, Link, View } from "../types.js" */

const UNFOLDED = { opened: null, closed: null, reveal: null, nodes: null, tensors: null, cut: null };

/** @returns {View} */
export function graphView() {
  const [pictures, overviews] = [new Latest("picture"), new Latest("overview")];
  const [nodes, searches] = [new Latest("node"), new Latest("search")];
  const canvas = new Canvas((node) => change({ node }));
  const panel = new Pane(h("aside", { class: "panel", "aria-label": "Details" }));
  const banner = h("p", { class: "banner" });
  const sizes = new SizesForm();
  const picker = modelPicker("Model", (model) => go(link("graph", { model, colour: colour.value })));
  const colour = h(
    "select",
    { onchange: () => change({ colour: colour.value }) },
    h("option", { value: "" }, "Family"),
    Object.entries(FIGURES).map(([value, { label }]) => h("option", { value }, label)),
  );
  const finding = { type: "search", "aria-label": "Find a node", placeholder: "Find a node or module  /" };
  const search = searchField(finding, async (text) => {
    if (!text.trim()) return [[], ""];
    const { rows, total } = await searches.get({ ...new Route().subject, text });
    const items = rows.map((row) => ({
      label: row.name ?? row.kind,
      detail: [row.kind, row.scope].filter(Boolean).join(" in "),
      accept: () => {
        go(linkToNode(row));
        canvas.focus();
      },
    }));
    return [
      items,
      total > rows.length ? `and ${whole(total - rows.length)} more` : total ? "" : "Nothing found",
    ];
  });

  /** Where the picture lacks the node, the link leads to one that has it. @param {Link} target */
  function linkToNode({ node, kind }) {
    const route = new Route();
    if (canvas.has(node)) return route.with({ node });
    const isFocused = route.params.has("nodes") || route.params.has("tensors");
    const isHidden = kind === "Parameter" || kind === "Constant";
    return route.with(
      isFocused || isHidden ? { ...UNFOLDED, node, nodes: node } : { node, reveal: node, closed: null },
    );
  }

  /** @param {GraphNode} node */
  function renderNode(node) {
    /** @param {Link} target */
    const linkTo = (target) => {
      const anchor = h(
        "a",
        { class: "node", href: linkToNode(target) },
        h("b", {}, target.kind),
        " ",
        target.name,
      );
      anchor.addEventListener("click", () => (anchor.href = linkToNode(target))); // the picture may have changed
      return anchor;
    };
    /** @param {string} label @param {() => void} onclick */
    const button = (label, onclick) => h("button", { onclick }, label);
    const actions = [button("Neighbours", () => change({ ...UNFOLDED, nodes: node.node }))];
    if (node.step !== null && !node.owner) {
      actions.push(button("Memory here", () => go(new Route().to("memory", { step: node.step }))));
    }
    panel.element.scrollTop = 0;
    return nodePanel(node, linkTo, [...actions, button("Close", () => change({ node: null }))]);
  }

  /** @param {Route} route @param {{nodes: number[], tensors: number[]}} lit */
  function showBanner(route, lit) {
    const counts = [counted(lit.nodes.length, "node"), counted(lit.tensors.length, "tensor")];
    const what = counts.filter((text) => !text.startsWith("0")).join(" and ");
    const whole = route.with({ ...UNFOLDED, reveal: route.number("node") ?? lit.nodes.at(0) });
    const cut = route.params.has("cut") && " The match is larger: this is its first part.";
    banner.hidden = !what;
    fill(
      banner,
      h("span", {}, `Lit among the neighbours: ${what}.`, cut),
      h("a", { href: whole }, "Show the whole model"),
    );
  }

  const toolbar = h(
    "div",
    { class: "toolbar" },
    picker.element,
    search.element,
    h("label", {}, "Colour", colour),
  );
  const main = h("div", { class: "column" }, banner, canvas.element);
  return {
    element: h(
      "div",
      { class: "view" },
      toolbar,
      sizes.element,
      h("div", { class: "row" }, main, panel.element),
    ),
    async show(route) {
      const { subject } = route;
      const [node, lit] = [
        route.number("node"),
        { nodes: route.numbers("nodes"), tensors: route.numbers("tensors") },
      ];
      picker.set(subject.model);
      colour.value = route.text("colour");
      showBanner(route, lit);
      sizes.show(subject.model ? [subject.model] : [], subject.sizes);
      panel.element.hidden = search.input.disabled = !subject.model;
      if (!subject.model) {
        canvas.showInstead(empty("No model is open", "Choose one above, or click one under Models."));
        return;
      }
      const picture = pictures.get({
        ...subject,
        ...lit,
        ...canvas.folding(route),
        reveal: route.numbers("reveal"),
      });
      if (node === null) panel.show(overviews.get(subject), modelPanel, () => null);
      else panel.show(nodes.get({ ...subject, node }), renderNode);
      if (await canvas.show(picture, { name: subject.model, subject: lit, colour: colour.value })) {
        canvas.point(new Route().number("node"));
      }
    },
  };
}
