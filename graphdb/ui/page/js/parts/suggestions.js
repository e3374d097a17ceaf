/** A list of suggestions that belongs to a field, and is worked from the field's keyboard. */

import { isAborted } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";

/** @typedef {{label: string, detail?: string | null, accept: () => unknown}} Suggestion */

let lists = 0;

export class Suggestions {
  element = h("ul", { id: `suggestions-${++lists}`, class: "suggestions", role: "listbox", hidden: true });
  /** @type {Suggestion[]} */
  #items = [];
  #current = 0;
  #field;

  /** @param {HTMLElement} field @param {string[]} acceptingKeys */
  constructor(field, acceptingKeys) {
    this.#field = field;
    field.setAttribute("aria-controls", this.element.id);
    field.addEventListener("blur", () => this.close());
    this.element.addEventListener("mousedown", (event) => event.preventDefault()); // the field keeps the focus
    field.addEventListener("keydown", (event) => {
      if (this.element.hidden || event.ctrlKey || event.metaKey) return;
      if (event.key === "ArrowDown") this.#move(this.#current + 1);
      else if (event.key === "ArrowUp") this.#move(this.#current - 1);
      else if (event.key === "Escape") this.close();
      else if (acceptingKeys.includes(event.key) && this.#items.length) this.#accept(this.#current);
      else return;
      event.preventDefault();
      event.stopImmediatePropagation();
    });
  }

  /** @param {Suggestion[]} items @param {string} [note] */
  open(items, note = "") {
    this.#items = items;
    const options = items.map(({ label, detail }, place) => {
      const attributes = {
        id: `${this.element.id}-${place}`,
        role: "option",
        onclick: () => this.#accept(place),
      };
      return h("li", attributes, h("span", {}, label), h("small", {}, detail));
    });
    fill(this.element, options, note !== "" && h("li", { class: "note", role: "presentation" }, note));
    this.element.hidden = !items.length && !note;
    this.#field.ariaExpanded = String(!this.element.hidden);
    this.#move(0);
  }

  close() {
    this.open([]);
  }

  /** @param {number} place */
  #move(place) {
    this.#current = (place + this.#items.length) % this.#items.length;
    this.element.querySelector("[aria-selected]")?.removeAttribute("aria-selected");
    const option = this.element.children[this.#current];
    option?.setAttribute("aria-selected", "true");
    option?.scrollIntoView({ block: "nearest" });
    this.#field.setAttribute("aria-activedescendant", option?.id ?? "");
  }

  /** @param {number} place */
  #accept(place) {
    const item = this.#items[place];
    this.close();
    item.accept();
  }
}

/**
 * A field whose suggestions come from the server.
 * @param {import("../lib/dom.js").Attributes} attributes
 * @param {(text: string) => Promise<[Suggestion[], string]>} suggest Gives the suggestions, and a note.
 */
export function searchField(attributes, suggest) {
  const input = h("input", { role: "combobox", autocomplete: "off", spellcheck: "false", ...attributes });
  const list = new Suggestions(input, ["Enter"]);
  /** @param {string} text */
  const update = async (text) => {
    try {
      const found = await suggest(text);
      if (document.activeElement === input) list.open(...found);
    } catch (error) {
      if (!isAborted(error)) list.open([], /** @type {Error} */ (error).message);
    }
  };
  input.addEventListener("input", () => {
    list.close(); // so that Enter takes no suggestion for an earlier text
    update(input.value);
  });
  input.addEventListener("focus", () => {
    input.select();
    update(input.type === "search" ? input.value : "");
  });
  return { element: h("div", { class: "combo" }, input, list.element), input };
}
