/** An answer as a table, from whose rows the graph is one click away. */

import { call, isAborted, Latest } from "../lib/api.js";
import { download, fill, h } from "../lib/dom.js";
import { counted, whole } from "../lib/format.js";
import { go, Route } from "../lib/route.js";
import { empty, failure, warnings } from "../parts/pane.js";
import { pager, table } from "../parts/table.js";

/** @import { Answer, Place, Question } from "../types.js" */

const matches = new Latest("matches");

/** @param {Question} question @param {Answer} answer */
export function results(question, answer) {
  const { paging, is_cut: isCut, version } = answer;
  const notice = h("div", { "aria-live": "polite" });
  /** @param {unknown} error */
  const report = (error) => !isAborted(error) && fill(notice, failure(/** @type {Error} */ (error)));

  /** @param {unknown} _ @param {number} place @param {HTMLElement} line */
  async function openMatch(_, place, line) {
    line.ariaBusy = "true";
    try {
      const { places, more, is_cut } = await matches.get({ question, version, row: paging.start + place });
      const links = places.map((each) => h("a", { href: linkTo(each, is_cut) }, each.model));
      if (links.length === 1) go(links[0].hash);
      const choice = [
        "This row is about several models. Open it in:",
        ...links,
        more > 0 && `and ${whole(more)} more`,
      ];
      fill(notice, links.length > 1 && h("p", { class: "notice choice" }, choice));
      notice.querySelector("a")?.focus();
    } catch (error) {
      report(error);
    }
    line.ariaBusy = null;
  }

  const name = `${question.saved || "answer"}${isCut ? `-first-${paging.total}-rows` : ""}.csv`;
  const save = () => call("csv", { question }).then((text) => download(name, "text/csv", text), report);
  const cut = `Only the first ${whole(paging.total)} rows are here, and in the CSV. The command line gives them all.`;
  const columns = answer.columns.map((column, place) => ({
    label: column.name,
    class: column.is_numeric ? "number" : "",
    cell: (/** @type {(string | null)[]} */ row) => cell(row[place]),
  }));
  return [
    h(
      "div",
      { class: "summary" },
      h("strong", {}, `${isCut ? "Over " : ""}${counted(paging.total, "row")}`),
      h("span", {}, paging.total > 0 && "Click a row to see it in the graph."),
      pager(paging),
      h("button", { onclick: save }, "Download CSV"),
    ),
    ...warnings([...(isCut ? [cut] : []), ...answer.warnings]),
    notice,
    paging.total
      ? table(columns, answer.rows, openMatch)
      : empty("No rows", "Loosen a condition, or ask more models."),
  ];
}

/** @param {string | null} text */
function cell(text) {
  if (text === null) return h("span", { class: "null" }, "null");
  return text.length > 40 ? h("span", { title: text }, text) : text;
}

/** @param {Place} place @param {boolean} isCut */
function linkTo({ model, nodes, tensors }, isCut) {
  const lit = { nodes: nodes.join("-"), tensors: tensors.join("-"), cut: isCut ? 1 : null };
  return new Route().to("graph", { model, ...lit, node: nodes.at(0) });
}
