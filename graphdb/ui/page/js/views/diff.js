/** Two models together, with what changed marked in both graphs. */

import { Canvas } from "../graph/canvas.js";
import { Latest } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { change, go, link, Route } from "../lib/route.js";
import { changeLists } from "../parts/changes.js";
import { modelPicker } from "../parts/model-picker.js";
import { empty, Pane } from "../parts/pane.js";
import { SizesForm } from "../parts/sizes-form.js";

/** @import { DiffRow, View } from "../types.js" */

/** @returns {View} */
export function diffView() {
  const diffs = new Latest("diff");
  const sizes = new SizesForm();
  const list = new Pane(h("aside", { class: "column changes", "aria-label": "Changes" }));
  const [before, after] = [side("before", "Before"), side("after", "After")];
  const extents = [
    h("button", { value: "", onclick: () => showExtent(null) }, "Whole models"),
    h("button", { value: "1", onclick: () => showExtent(1) }, "Only the changes"),
  ];
  const swap = () =>
    go(link("diff", { before: new Route().text("after"), after: new Route().text("before") }));
  const swapButton = h("button", { class: "quiet", title: "Swap", "aria-label": "Swap", onclick: swap }, "⇄");
  const toolbar = [
    before.picker.element,
    swapButton,
    after.picker.element,
    h("div", { class: "group" }, extents),
  ];
  const graphs = h("div", { class: "column" }, before.element, after.element);

  /** @param {number | null} value */
  function showExtent(value) {
    const keys = [before, after].flatMap(({ canvas }) => Object.values(canvas.keys));
    change({ only: value, row: null, ...Object.fromEntries(keys.map((key) => [key, null])) });
  }

  let arranged = "";
  /** Put new pictures side by side or one above the other, whichever shows them larger. @param {string} key */
  function arrange(key) {
    if (key === arranged) return;
    arranged = key;
    const { clientWidth: width, clientHeight: height } = graphs;
    const canvases = [before.canvas, after.canvas];
    /** @param {number} across @param {number} down */
    const scale = (across, down) => Math.min(...canvases.map((canvas) => canvas.scaleIn(across, down)));
    graphs.className = scale(width / 2, height) > scale(width, height / 2) ? "row" : "column";
    for (const canvas of canvases) canvas.showAfresh();
  }

  const body = h("div", { class: "row" }, list.element, graphs);
  return {
    element: h("div", { class: "view" }, h("div", { class: "toolbar" }, toolbar, sizes.element), body),
    async show(route) {
      const pair = { before: route.text("before"), after: route.text("after"), sizes: route.sizes };
      before.picker.set(pair.before);
      after.picker.set(pair.after);
      for (const button of extents) button.ariaPressed = String(button.value === route.text("only"));
      sizes.show([pair.before, pair.after].filter(Boolean), pair.sizes);
      const part = { listing: route.text("list") || "changes", page: route.number("page") ?? 0 };
      const answer = pair.before && pair.after ? diffs.get({ ...pair, ...part }) : null;
      if (answer) await list.show(answer, changeLists);
      else
        list.set(empty("Compare two models", "Choose both above to see what a pass or an export changed."));
      const diff = await answer?.catch(() => null);
      if (!route.isCurrent) return;
      graphs.hidden = !diff;
      if (!diff) return;
      const place = (route.number("row") ?? -1) - diff.paging.start;
      list.element
        .querySelectorAll(".table tbody tr")
        .forEach((line, at) => line.classList.toggle("chosen", at === place));
      await Promise.all([before, after].map((each) => each.show(route, pair, diff.rows[place])));
      if (route.isCurrent) arrange(JSON.stringify([pair, route.text("only")]));
    },
  };
}

/** @param {"before" | "after"} key @param {string} label */
function side(key, label) {
  const pictures = new Latest("diff_picture");
  const other = key === "before" ? "after" : "before";
  const picker = modelPicker(label, (model) =>
    go(link("diff", { [key]: model, [other]: new Route().text(other) })),
  );
  /** @param {number | null} node */
  const open = (node) =>
    node !== null && go(new Route().to("graph", { model: new Route().text(key), node, nodes: node }));
  const canvas = new Canvas(open, `${key}.`);
  const title = h("p", { class: "banner" });
  /** A node whose box the picture lacked, and which it therefore shows alone. @type {number[]} */
  let nodes = [];
  return {
    picker,
    canvas,
    element: h("div", { class: "column side" }, title, canvas.element),
    /** @param {Route} route @param {Record<typeof key, string>} pair @param {DiffRow | undefined} row */
    async show(route, pair, row) {
      const [node, isOnly] = [row?.nodes[key] ?? null, route.params.has("only")];
      fill(title, h("span", {}, h("b", {}, label), " ", pair[key]));
      /** @param {number[]} alone */
      const draw = (alone) => {
        nodes = alone;
        const picture = pictures.get({
          ...pair,
          ...canvas.folding(route),
          side: key,
          only_changes: isOnly,
          nodes,
        });
        return canvas.show(picture, { name: pair[key], colour: "change" });
      };
      if (!(await draw(nodes.filter((each) => each === node)))) return;
      if (!canvas.point(node) && node !== null && (await draw([node]))) canvas.point(node);
    },
  };
}
