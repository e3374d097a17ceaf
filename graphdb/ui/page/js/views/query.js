/** Queries and SQL. The URL holds the last question that was run. */

import { Latest, Refusal } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { go, Route } from "../lib/route.js";
import { modelPicker } from "../parts/model-picker.js";
import { empty, failure, Pane } from "../parts/pane.js";
import { SizesForm } from "../parts/sizes-form.js";
import { Editor } from "../query/editor.js";
import { Library } from "../query/library.js";
import { Parameters } from "../query/parameters.js";
import { PARAMETER, questionOf } from "../query/question.js";
import { results } from "../query/results.js";

/** @import { SavedQuery, View } from "../types.js" */

/** @type {Record<string, {label: string, example: string}>} */
const LANGUAGES = {
  query: {
    label: "Query",
    example:
      "MATCH (n:Op)-[:PRODUCES]->(t:Tensor)\nWHERE t.lifetime > 20\nRETURN n.model, n.name, n.kind, t.lifetime",
  },
  sql: {
    label: "SQL",
    example: "SELECT model, node_id, name, kind, macs\nFROM v_op\nORDER BY macs DESC\nLIMIT 20",
  },
};

/** @returns {View} */
export function queryView() {
  const [library, answers] = [new Latest("saved_queries"), new Latest("answer")];
  const [editor, parameters, sizes] = [new Editor(), new Parameters(), new SizesForm()];
  const output = new Pane(h("div", { class: "column results" }));
  const sidebar = new Library();
  const picker = modelPicker("Models", () => form.requestSubmit(), { takesGlobs: true });
  const tabs = Object.entries(LANGUAGES).map(([value, { label }]) => {
    return h("button", { type: "button", value, onclick: () => switchTo(value) }, label);
  });
  const cancelButton = h("button", { type: "button", class: "cancel", onclick: cancel }, "Cancel");
  const runButton = h("button", { class: "primary", title: "Ctrl+Enter" }, "Run");
  const toolbar = h(
    "div",
    { class: "toolbar" },
    h("div", { class: "group" }, tabs),
    picker.element,
    cancelButton,
    runButton,
  );
  const form = h("form", { onsubmit: run }, toolbar, editor.element, parameters.element);
  /** The text of each language, run or not. */
  const drafts = Object.fromEntries(Object.entries(LANGUAGES).map(([key, { example }]) => [key, example]));
  /** @type {SavedQuery | undefined} */
  let saved;
  let shown = "";

  /** @param {string} text @param {string} language @param {Record<string, string>} values */
  function edit(text, language, values) {
    editor.set(text, language);
    drafts[language] = text;
    parameters.show(text, language, saved?.fields ?? [], values);
    for (const tab of tabs) tab.ariaPressed = String(tab.value === language);
  }

  /** @param {string} language */
  function switchTo(language) {
    edit(drafts[language], language, parameters.values);
    editor.field.focus();
  }

  /** @param {SubmitEvent} event */
  function run(event) {
    event.preventDefault();
    const [route, model] = [new Route(), picker.input.value];
    const href = route.to("query", {
      model,
      sizes: model && model === route.text("model") ? route.params.getAll("sizes") : null,
      ...(editor.text === saved?.text ? { saved: saved.name } : { [editor.language]: editor.text }),
      ...Object.fromEntries(
        Object.entries(parameters.values).map(([name, text]) => [PARAMETER + name, text]),
      ),
    });
    history.replaceState(null, "");
    answers.cancel();
    if (href === route.with({})) show(route);
    else go(href);
  }

  function cancel() {
    if (!output.element.ariaBusy) return;
    answers.cancel();
    output.set(empty("Cancelled", "The query was stopped."));
  }

  /** @param {Error} error */
  function markError(error) {
    if (!(error instanceof Refusal) || !error.line || !error.column) return failure(error);
    editor.markError(error.line, error.column);
    return failure(new Error(`Line ${error.line}, column ${error.column}: ${error.message}`));
  }

  /** @param {Route} route */
  async function show(route) {
    const queries = library.get().catch(() => []); // the answer then reports the same cause
    const question = questionOf(route);
    saved = question.saved ? (await queries).find(({ name }) => name === question.saved) : undefined;
    const key = JSON.stringify(question);
    if (key !== shown) {
      shown = key;
      const asked = { text: saved?.text ?? question.text, language: question.language };
      const { text, language } = history.state?.draft ?? asked;
      edit(text || drafts[language], language, question.params);
      picker.set(question.models);
      queries.then((all) => sidebar.show(route, all));
    }
    sizes.show(question.models && !/[*?]/.test(question.models) ? [question.models] : [], question.sizes);
    const lacking = saved?.fields.find((each) => !("default" in each) && !(each.name in question.params));
    if (lacking) output.set(empty(`It needs $${lacking.name}`, "Fill it in above, and press Run."));
    else if (!question.text && !question.saved) {
      output.set(empty("Ask a question", "Run the query above with `Ctrl+Enter`, or choose a saved one."));
    } else {
      const answer = answers.get({ question, page: route.number("page") ?? 0 });
      await output.show(answer, (rows) => results(question, rows), markError);
    }
  }

  editor.field.addEventListener("input", () => {
    const { text, language } = editor;
    edit(text, language, parameters.values);
    history.replaceState({ draft: { text, language } }, ""); // for Back to bring what was never run
  });
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
    if (event.key === "Escape") cancel();
  });
  const work = h("div", { class: "column work" }, form, sizes.element, output.element);
  return { element: h("div", { class: "row" }, sidebar.element, work), show };
}
