/** The line above a picture that says what is lit, and steps through the rows of the answer behind it. */

import { isAborted } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { counted, whole } from "../lib/format.js";
import { change, go, Route } from "../lib/route.js";
import { linksToRow, questionOf } from "../query/question.js";

/** The parameters to drop for a new picture of the same model. */
export const FRESH = Object.fromEntries(
  ["opened", "closed", "reveal", "nodes", "tensors", "whole", "cut", "answer", "row", "rows"].map((key) => [
    key,
    null,
  ]),
);

/** @param {HTMLElement} banner @param {Route} route */
export function showBanner(banner, route) {
  const [nodes, tensors] = [route.numbers("nodes"), route.numbers("tensors")];
  const counts = [counted(nodes.length, "node"), counted(tensors.length, "tensor")];
  const lit = counts.filter((text) => !text.startsWith("0")).join(" and ");
  const answer = route.params.has("answer") ? new Route(route.text("answer")) : null;
  const { saved = "", text = "" } = answer ? questionOf(answer) : {};
  const caption = h("span", { title: text }, answer ? h("code", {}, saved || text) : `Lit: ${lit}`);
  const unlit = route.with({ ...FRESH, reveal: route.number("node") ?? nodes.at(0) });
  banner.hidden = !lit && !answer;
  fill(
    banner,
    caption,
    route.params.has("cut") && h("b", {}, "Only a part of it is lit"),
    answer && stepper(route, answer, caption),
    lit !== "" && extents(route),
    h("a", { href: unlit, title: "Put the light out", "aria-label": "Put the light out" }, "✕"),
  );
}

/** How much is shown around what is lit. @param {Route} route */
function extents(route) {
  const buttons = Object.entries({ Nearby: "", "Whole model": "1" }).map(([label, value]) => {
    const onclick = () => change({ whole: value, opened: null, closed: null, reveal: null });
    return h("button", { "aria-pressed": String(value === route.text("whole")), onclick }, label);
  });
  return h("span", { class: "group" }, buttons);
}

/** @param {Route} route @param {Route} answer @param {HTMLElement} caption Where a failure is told. */
function stepper(route, answer, caption) {
  const [row, rows] = [route.number("row") ?? 0, route.number("rows") ?? 1];
  /** @param {number} to */
  async function step(to) {
    try {
      const { links } = await linksToRow(answer, { row: to, rows });
      const { href } = links.find(({ model }) => model === route.text("model")) ?? links[0];
      const next = new Route(href);
      go(next.with({ colour: route.text("colour"), whole: route.text("whole") || next.text("whole") }));
    } catch (error) {
      if (!isAborted(error)) fill(caption, /** @type {Error} */ (error).message);
    }
  }
  /** @param {string} sign @param {string} label @param {string} key @param {number} to */
  const button = (sign, label, key, to) => {
    const named = { title: `${label} (${key})`, "aria-label": label, "aria-keyshortcuts": key };
    return h("button", { ...named, disabled: to < 0 || to >= rows, onclick: () => step(to) }, sign);
  };
  const buttons = [button("‹", "Previous row", "p", row - 1), button("›", "Next row", "n", row + 1)];
  return [
    h("a", { href: answer.with({}) }, `Row ${whole(row + 1)} of ${whole(rows)}`),
    h("span", { class: "group" }, buttons),
  ];
}
