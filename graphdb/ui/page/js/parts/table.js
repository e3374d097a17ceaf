/** Tables whose rows can be chosen by mouse or keyboard, and their pages. */

import { h } from "../lib/dom.js";
import { whole } from "../lib/format.js";
import { change } from "../lib/route.js";

/** @import { Child } from "../lib/dom.js" */

/**
 * @template Row
 * @typedef {object} Column
 * @property {Child} label
 * @property {(row: Row) => Child | Child[]} cell
 * @property {string} [class]
 * @property {Child} [total]
 */

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @param {(row: Row, place: number, line: HTMLElement) => unknown} choose
 */
export function table(columns, rows, choose) {
  const lines = rows.map((row, place) => {
    const cells = columns.map((column) => h("td", { class: column.class }, column.cell(row)));
    const line = h("tr", { tabindex: place === 0 ? 0 : -1 }, cells);
    line.addEventListener("click", (event) => {
      const isOnLink = event.target instanceof Element && event.target.closest("a, button");
      if (!isOnLink && !getSelection()?.toString()) choose(row, place, line);
    });
    line.addEventListener("keydown", (event) => {
      const next = { ArrowDown: line.nextSibling, ArrowUp: line.previousSibling }[event.key];
      if (event.key === "Enter" && event.target === line) choose(row, place, line);
      else if (next instanceof HTMLElement) next.focus();
      else return;
      event.preventDefault();
    });
    return line;
  });
  const heads = columns.map((column) => h("th", { class: column.class, scope: "col" }, column.label));
  const totals = columns.map((column) => h("td", { class: column.class }, column.total));
  const foot = columns.some((column) => column.total) && h("tfoot", {}, h("tr", {}, totals));
  const head = h("thead", {}, h("tr", {}, heads));
  return h("div", { class: "table" }, h("table", {}, head, h("tbody", {}, lines), foot));
}

/** Nothing, if one page has it all. @param {import("../types.js").Paging} paging */
export function pager({ page, start, stop, total }) {
  /** @param {string} label @param {number} to @param {boolean} disabled */
  const button = (label, to, disabled) =>
    h("button", { disabled, onclick: () => change({ page: to || null }) }, label);
  return (
    stop - start < total &&
    h(
      "nav",
      { class: "pager", "aria-label": "Pages" },
      h("span", {}, `${whole(start + 1)} to ${whole(stop)} of ${whole(total)}`),
      button("Previous", page - 1, page === 0),
      button("Next", page + 1, stop === total),
    )
  );
}
