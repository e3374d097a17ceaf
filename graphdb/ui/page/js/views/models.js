/** The list of models. */

import { Latest } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { counted, figure, time, totalOf, TOTALS } from "../lib/format.js";
import { adjust, change, go, link, Route } from "../lib/route.js";
import { empty, Pane } from "../parts/pane.js";
import { pager, table } from "../parts/table.js";

/** @import { Column } from "../parts/table.js" */
/** @import { Choice, ModelRow, Models, View } from "../types.js" */

/** @returns {View} */
export function modelsView() {
  const models = new Latest("models");
  const list = new Pane(h("div", { class: "column sheet" }));
  const search = h("input", {
    type: "search",
    "aria-label": "Filter by name",
    placeholder: "Filter by name or glob",
    oninput: () => adjust({ search: search.value, page: null }),
    onkeydown: leaveFilter,
  });
  const format = h("select", {
    "aria-label": "Format",
    onchange: () => change({ format: format.value, page: null }),
  });
  const tag = h("select", { "aria-label": "Tag", onchange: () => change({ tag: tag.value, page: null }) });

  /** Down goes to the first row, and Enter opens it. @param {KeyboardEvent} event */
  async function leaveFilter(event) {
    if (event.key !== "ArrowDown" && event.key !== "Enter") return;
    event.preventDefault();
    await show(new Route()); // the rows for all that has been typed
    const row = list.element.querySelector("tbody tr");
    if (row instanceof HTMLElement && event.key === "Enter") row.click();
    else if (row instanceof HTMLElement) row.focus();
  }

  /** @param {Models} answer */
  function render(answer) {
    const route = new Route();
    offer(format, "All formats", answer.formats, route.text("format"));
    offer(tag, "All tags", answer.tags, route.text("tag"));
    if (!answer.formats.length) {
      return empty(
        "The database has no models",
        "Run `graphdb ingest PATH`. They appear here as they are read.",
      );
    }
    if (!answer.rows.length)
      return empty("No model passes these filters", "Shorten the name, or clear a filter.");
    return [
      table(columns(answer), answer.rows, ({ name }) => go(link("graph", { model: name }))),
      pager(answer.paging),
    ];
  }

  /** @param {Route} route */
  function show(route) {
    if (search.value !== route.text("search")) search.value = route.text("search");
    const filters = { search: route.text("search"), format: route.text("format"), tag: route.text("tag") };
    return list.show(models.get({ ...filters, ...order(route), page: route.number("page") ?? 0 }), render);
  }

  const toolbar = h("div", { class: "toolbar" }, search, format, tag);
  return { element: h("div", { class: "view" }, toolbar, list.element), show };
}

/** `sort=-macs` is descending. @param {Route} route */
function order(route) {
  const sort = route.text("sort") || "name";
  return { sort: sort.replace(/^-/, ""), descending: sort.startsWith("-") };
}

/** @param {Models} answer @returns {Column<ModelRow>[]} */
function columns({ totals, paging, tags }) {
  /** @type {Column<ModelRow>[]} */
  const timed = [
    { label: sorter("Time", "time_us"), class: "number", cell: (m) => m.time_us !== null && time(m.time_us) },
  ];
  return [
    {
      label: sorter("Model", "name"),
      class: "name",
      cell: ({ name }) => h("a", { href: link("graph", { model: name }), tabindex: -1 }, name),
      total: counted(paging.total, "model"),
    },
    { label: sorter("Format", "format"), cell: (model) => h("span", { class: "badge" }, model.format) },
    ...TOTALS.map((total) => ({
      label: sorter(total.label, total.key),
      class: "number",
      cell: (/** @type {ModelRow} */ model) => totalOf(model, total),
      total:
        (total.key === "peak_bytes" && totals.peak_bytes !== null ? "largest " : "") +
        figure(totals[total.key], total.format, totals[`partial_${total.key}`]),
    })),
    ...(totals.timed ? timed : []),
    {
      label: tags.length > 0 && "Tags",
      class: "rest",
      cell: (model) => tagLinks(Object.entries(model.tags).map((pair) => pair.join("="))),
    },
  ];
}

/** A click on a tag filters by it. @param {string[]} tags */
function tagLinks(tags) {
  const links = tags.map((tag) => {
    return h("a", { class: "badge", href: new Route().with({ tag, page: null }), tabindex: -1 }, tag);
  });
  return h("span", { title: tags.join("\n") }, links);
}

/** Figures sort from the largest at first. @param {string} label @param {string} key */
function sorter(label, key) {
  const { sort, descending } = order(new Route());
  const nextDescends = sort === key ? !descending : key !== "name" && key !== "format";
  const href = new Route().with({ sort: (nextDescends ? "-" : "") + key, page: null });
  return h("a", { href }, label, sort === key && (descending ? " ↓" : " ↑"));
}

/** @param {HTMLSelectElement} select @param {string} all @param {Choice[]} choices @param {string} chosen */
function offer(select, all, choices, chosen) {
  const options = choices.map(({ value, models }) => h("option", { value }, `${value} (${models})`));
  const isListed = !chosen || choices.some(({ value }) => value === chosen);
  fill(select, h("option", { value: "" }, all), options, !isListed && h("option", {}, chosen));
  select.value = chosen;
  select.hidden = !choices.length && !chosen;
}
