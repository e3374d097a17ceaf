/** A form that gives dynamic models their sizes. Nothing stored changes. */

import { database, Latest } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { change } from "../lib/route.js";

/** @import { Bindable, Sizes } from "../types.js" */

export class SizesForm {
  element = h("form", {
    class: "sizes",
    hidden: true,
    "aria-label": "Sizes",
    onsubmit: (e) => this.#submit(e),
  });
  #overviews = [new Latest("overview"), new Latest("overview")];
  /** @type {Map<Bindable, HTMLInputElement>} */
  #inputs = new Map();
  #shown = "";

  /** @param {string[]} models One or two. @param {Sizes} sizes */
  async show(models, sizes) {
    const key = JSON.stringify([models, sizes, database.version]);
    if (key === this.#shown) return;
    this.#shown = key;
    // A model that cannot be read is the view's to report.
    const answers = await Promise.allSettled(
      models.map((model, side) => this.#overviews[side].get({ model })),
    );
    if (key !== this.#shown) return;
    const fields = answers.flatMap((answer) => (answer.status === "fulfilled" ? answer.value.bindable : []));
    const given = Object.entries(sizes).map(([name, size]) => ({
      name,
      is_shape: Array.isArray(size),
      hint: null,
    }));
    const byName = new Map([...fields, ...given, ...fields].map((field) => [field.name, field]));
    this.#inputs = new Map([...byName.values()].map((field) => [field, sizeInput(field, sizes)]));
    const labels = [...this.#inputs].map(([field, input]) => h("label", {}, field.name, input));
    const clear = h(
      "button",
      { type: "button", class: "quiet", onclick: () => change({ sizes: null }) },
      "Clear",
    );
    fill(this.element, h("strong", {}, "Sizes"), labels, h("button", {}, "Apply"), given.length > 0 && clear);
    this.element.hidden = byName.size === 0;
  }

  /** @param {SubmitEvent} event */
  #submit(event) {
    event.preventDefault();
    const sizes = [...this.#inputs].flatMap(([{ name, is_shape }, input]) => {
      const numbers = input.value.match(/\d+/g);
      return numbers ? [`${name}=${numbers.join(",")}${is_shape && numbers.length === 1 ? "," : ""}`] : [];
    });
    change({ sizes, page: null });
  }
}

/** @param {Bindable} field @param {Sizes} sizes */
function sizeInput({ name, is_shape, hint }, sizes) {
  return h("input", {
    class: is_shape && "shape",
    value: Object.hasOwn(sizes, name) ? String(sizes[name]) : "",
    placeholder: [hint]
      .flat()
      .map((size) => size ?? "?")
      .join(", "),
    pattern: is_shape ? String.raw`[\[\( ]*\d{1,15}( *[,x ] *\d{1,15})*[\]\), ]*` : String.raw` *\d{1,15} *`,
    title: is_shape ? "Whole numbers, such as 8, 512" : "A whole number",
  });
}
