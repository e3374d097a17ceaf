/** An answer as a table, from whose rows the graph is one click away. */

import { call, isAborted } from "../lib/api.js";
import { download, fill, h } from "../lib/dom.js";
import { counted, whole } from "../lib/format.js";
import { go, Route } from "../lib/route.js";
import { empty, failure, warnings } from "../parts/pane.js";
import { pager, table } from "../parts/table.js";
import { linksToRow } from "./question.js";

/** @import { Answer, Question } from "../types.js" */

/** @param {Question} question @param {Answer} answer */
export function results(question, answer) {
  const { paging, is_cut: isCut, version } = answer;
  const notice = h("div", { "aria-live": "polite" });
  /** @param {unknown} error */
  const report = (error) => !isAborted(error) && fill(notice, failure(/** @type {Error} */ (error)));

  /** @param {unknown} _ @param {number} place @param {HTMLElement} line */
  async function openMatch(_, place, line) {
    const route = new Route();
    line.parentElement?.querySelector(".chosen")?.classList.remove("chosen");
    line.classList.add("chosen");
    line.ariaBusy = "true";
    try {
      const found = await linksToRow(route, { row: paging.start + place, rows: paging.total, version });
      if (found.links.length === 1 && route.isCurrent) go(found.links[0].href);
      fill(notice, found.links.length > 1 && choice(found));
      notice.querySelector("a")?.focus();
    } catch (error) {
      report(error);
    }
    line.ariaBusy = null;
  }

  const name = `${question.saved || "answer"}${isCut ? `-first-${paging.total}-rows` : ""}.csv`;
  const save = () => call("csv", { question }).then((text) => download(name, "text/csv", text), report);
  const cut = `This and its CSV are only the first ${whole(paging.total)} rows. The command line gives all.`;
  const columns = answer.columns.map((column, place) => ({
    label: column.name,
    class: column.is_numeric ? "number" : "",
    cell: (/** @type {(string | null)[]} */ row) => cell(row[place]),
  }));
  const summary = [
    h("strong", {}, `${isCut ? "Over " : ""}${counted(paging.total, "row")}`),
    h("span", {}, paging.total > 0 && "Click a row to see it in the graph."),
    pager(paging),
    h("button", { onclick: save }, "Download CSV"),
  ];
  return [
    h("div", { class: "summary" }, summary),
    warnings([...(isCut ? [cut] : []), ...answer.warnings]),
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

/** @param {Awaited<ReturnType<typeof linksToRow>>} found */
function choice({ links, more }) {
  const anchors = links.map(({ model, href }) => h("a", { href }, model));
  const rest = more > 0 && `and ${whole(more)} more`;
  return h("p", { class: "notice choice" }, "This row is about several models. Open it in:", anchors, rest);
}
