/** What stands beside the graphs of a diff: its totals, and its changes, patterns or times. */

import { breakable, h } from "../lib/dom.js";
import { bytes, figure, time, TOTALS, whole } from "../lib/format.js";
import { change } from "../lib/route.js";
import { empty, warnings } from "./pane.js";
import { pager, table } from "./table.js";

/** @import { Format } from "../lib/format.js" */
/** @import { Column } from "./table.js" */
/** @import { ChangedNode, ChangedTime, Diff, Pattern } from "../types.js" */

const KINDS_IN_ORDER = 8; // a longer side of a pattern is counted

/** @type {Record<string, {label: string, format: Format}>} */
const OTHER_TOTALS = {
  weight_bytes: { label: "Weights", format: bytes },
  time_us: { label: "Time", format: time },
};

/** @type {Column<ChangedNode>[]} */
const CHANGES = [
  { label: "Change", cell: (row) => h("span", { class: `badge ${row.change}` }, row.change) },
  { label: "Node", class: "wrapped", cell: (row) => [...named(row), h("small", {}, row.detail)] },
];

/** @type {Column<Pattern>[]} */
const PATTERNS = [
  { label: "Count", class: "number", cell: (row) => `${whole(row.times)} ×` },
  { label: "Pattern", class: "wrapped", cell: pattern },
];

/** @type {Column<ChangedTime>[]} */
const TIMES = [
  { label: "Change", class: "number", cell: (row) => signed(row.change_us, time) },
  { label: "Node", class: "wrapped", cell: (row) => [...named(row), h("small", {}, times(row))] },
];

/** @type {Record<Diff["listing"], {label: string, columns: Column<any>[], none: [string, string]}>} */
const LISTS = {
  changes: {
    label: "Nodes",
    columns: CHANGES,
    none: ["No node differs", "Names, modules and the values of weights are not compared."],
  },
  patterns: { label: "Patterns", columns: PATTERNS, none: ["No change repeats", "Nodes lists each one."] },
  times: { label: "Times", columns: TIMES, none: ["No times", "Ingest both models with `--profile`."] },
};

/** @param {Diff} diff */
export function changeLists({ lists, listing, rows, paging, counts, totals, caveats }) {
  const badges = Object.entries(counts).map(([sort, count]) => {
    return h("span", { class: `badge ${sort}` }, `${whole(count)} ${sort}`);
  });
  const tabs = Object.entries(LISTS).map(([list, { label }]) => {
    const onclick = () => change({ list, page: null, row: null });
    const length = whole(lists[/** @type {Diff["listing"]} */ (list)]);
    return h("button", { "aria-pressed": String(list === listing), onclick }, label, h("small", {}, length));
  });
  const heads = ["", "Before", "After", "Change"].map((text) => h("th", { scope: "col" }, text));
  const { columns, none } = LISTS[listing];
  return [
    h("div", { class: "summary" }, badges),
    h("table", { class: "totals" }, h("tr", {}, heads), totals.map(totalRow)),
    warnings(caveats),
    h("div", { class: "group" }, tabs),
    rows.length ? table(columns, rows, (_, place) => change({ row: paging.start + place })) : empty(...none),
    pager(paging),
  ];
}

/** @param {ChangedNode | ChangedTime} row */
function named({ kind, before, after }) {
  return [h("b", {}, kind), " ", breakable(after ?? before)];
}

/** `Mean, Sub, Pow became LayerNorm`. @param {Pattern} row */
function pattern({ before, after, detail }) {
  if (detail) return [kinds(after), " changed", h("small", {}, detail)];
  if (before.length && after.length) return [kinds(before), " became ", kinds(after)];
  return before.length ? [kinds(before), " removed"] : [kinds(after), " added"];
}

/** @param {string[]} all */
function kinds(all) {
  const counted = [...new Set(all)].map((kind) => {
    const { length } = all.filter((other) => other === kind);
    return length === 1 ? kind : `${whole(length)}\u00a0${kind}`;
  });
  return h("b", {}, (all.length > KINDS_IN_ORDER ? counted : all).join(", "));
}

/** An op that one side lacks has one time. @param {ChangedTime} row */
function times({ before_us: before, after_us: after, change_us: gain }) {
  if (gain !== null && before === null) return "only after";
  if (gain !== null && after === null) return "only before";
  return `${figure(before, time)} → ${figure(after, time)}`;
}

/** @param {number | null} gain @param {Format} format */
function signed(gain, format) {
  return gain === 0 ? "same" : `${gain && gain > 0 ? "+" : ""}${figure(gain, format)}`;
}

/** @param {Diff["totals"][number]} row */
function totalRow({ total, before, after, change: gain, partial }) {
  const { label, format } = TOTALS.find(({ key }) => key === total) ?? OTHER_TOTALS[total];
  const cells = [figure(before, format, partial[0]), figure(after, format, partial[1]), signed(gain, format)];
  const data = cells.map((text) => h("td", {}, text));
  return h("tr", {}, h("th", { scope: "row" }, label), data);
}
