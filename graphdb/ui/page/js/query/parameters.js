/** A field for each `$parameter` in the editor's text. */

import { fill, h } from "../lib/dom.js";
import { tokens } from "./tokens.js";

/** @import { Parameter } from "../types.js" */

export class Parameters {
  element = h("div", { class: "parameters" });
  /** @type {Map<string, HTMLInputElement>} */
  #inputs = new Map();

  /** What has been typed, by name. */
  get values() {
    const typed = [...this.#inputs].filter(([, input]) => input.value !== "");
    return Object.fromEntries(typed.map(([name, input]) => [name, input.value]));
  }

  /**
   * @param {string} text
   * @param {string} language
   * @param {Parameter[]} declared By a saved query.
   * @param {Record<string, string>} values
   */
  show(text, language, declared, values) {
    const used = tokens(text, language).filter(({ sort }) => sort === "parameter");
    this.#inputs.clear();
    const labels = [...new Set(used.map((token) => token.text.slice(1)))].map((name) => {
      const known = declared.find((parameter) => parameter.name === name);
      const value = Object.hasOwn(values, name) ? values[name] : known && typed(known);
      const input = h("input", { value, required: true, spellcheck: "false", "aria-label": `$${name}` });
      this.#inputs.set(name, input);
      return h(
        "label",
        {},
        h("code", {}, `$${name}`),
        input,
        h("small", {}, known?.meaning ?? "JSON, or else text"),
      );
    });
    fill(this.element, labels);
  }
}

/** A default, as it would be typed. @param {Parameter} parameter */
function typed({ is_text: isText, default: value }) {
  return isText && typeof value === "string" ? value : JSON.stringify(value);
}
