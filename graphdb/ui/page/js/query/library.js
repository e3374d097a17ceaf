/** The list of saved queries, and its filter. */

import { fill, h } from "../lib/dom.js";

/** @import { Route } from "../lib/route.js" */
/** @import { SavedQuery } from "../types.js" */

export class Library {
  #filter = h("input", { placeholder: "Filter", "aria-label": "Filter", oninput: () => this.#narrow() });
  #list = h("div");
  element = h(
    "nav",
    { class: "library", "aria-label": "Saved queries" },
    h("header", {}, h("h3", {}, "Saved queries"), this.#filter),
    this.#list,
  );

  /** @param {Route} route @param {SavedQuery[]} queries */
  show(route, queries) {
    const entries = queries.map(({ name, summary }) => {
      const attributes = { href: route.to("query", { saved: name }), title: summary };
      const current = { "aria-current": name === route.text("saved") && "true" };
      return h("a", { ...attributes, ...current }, h("strong", {}, name), h("small", {}, summary));
    });
    fill(this.#list, entries);
    this.#narrow();
  }

  #narrow() {
    const text = this.#filter.value.trim().toLowerCase();
    for (const entry of this.#list.querySelectorAll("a"))
      entry.hidden = !entry.text.toLowerCase().includes(text);
  }
}
