/** A text area over a coloured copy of its text, with completion and a mark at an error. */

import { Latest } from "../lib/api.js";
import { fill, h, styled } from "../lib/dom.js";
import { Suggestions } from "../parts/suggestions.js";
import { complete } from "./completion.js";
import { tokens } from "./tokens.js";

/** @import { Word } from "../types.js" */

export class Editor {
  field = h("textarea", { "aria-label": "Query", spellcheck: "false", autocapitalize: "off" });
  language = "query";
  #copy = h("pre", { "aria-hidden": "true" });
  #suggestions = new Suggestions(this.field, ["Tab"]);
  #sheet = h("div", { class: "lines" }, this.#copy, this.field);
  element = h("div", { class: "editor" }, this.#sheet, this.#suggestions.element);
  #glossary = new Latest("words");
  /** @type {Word[]} */
  #words = [];

  constructor() {
    this.field.addEventListener("focus", async () => {
      this.#words = await this.#glossary.get().catch(() => this.#words); // keywords are completed even so
    });
    this.field.addEventListener("input", () => {
      this.#colour();
      this.#suggest(false);
    });
    this.field.addEventListener("click", () => this.#suggestions.close());
    this.field.addEventListener("keydown", (event) => {
      if (event.key === " " && event.ctrlKey) this.#suggest(true);
      else if (/^(Enter|Arrow|Home|End)/.test(event.key)) this.#suggestions.close();
    });
  }

  get text() {
    return this.field.value;
  }

  /** @param {string} text @param {string} language */
  set(text, language) {
    this.language = language;
    if (this.text !== text) this.field.value = text;
    this.#colour();
  }

  /** Underline the token at a place, until the text changes. @param {number} line @param {number} column */
  markError(line, column) {
    const lines = this.text.split("\n");
    const inLine = [...(lines[line - 1] ?? "")].slice(0, column - 1).join(""); // the server counts code points
    const offset = [...lines.slice(0, line - 1), inLine].join("\n").length;
    this.#colour(Math.min(offset, this.text.trimEnd().length - 1));
    this.#copy.querySelector("mark")?.scrollIntoView({ block: "nearest" });
    this.field.setSelectionRange(offset, offset);
  }

  #colour(errorAt = -1) {
    const pieces = tokens(this.text, this.language).map(({ text, start, sort }) => {
      if (start <= errorAt && errorAt < start + text.length) return h("mark", {}, text);
      return sort && sort !== "word" ? h("span", { class: sort }, text) : text;
    });
    fill(this.#copy, pieces, "\n");
    this.#copy.normalize();
    this.field.ariaInvalid = String(errorAt >= 0);
  }

  /** @param {boolean} isAsked */
  #suggest(isAsked) {
    const cursor = this.field.selectionStart;
    const { typed, words } = complete(this.text, cursor, this.language, this.#words, isAsked);
    const start = cursor - typed.length;
    /** @param {string} name */
    const accept = (name) => {
      this.field.setSelectionRange(start, cursor);
      document.execCommand("insertText", false, name); // the one way to edit that Undo knows of
      this.#suggestions.close();
    };
    const items = words.map(({ name, description, of, section }) => {
      return { label: name, detail: description ?? of ?? section, accept: () => accept(name) };
    });
    this.#suggestions.open(items);
    const [at, frame] = [this.#placeOf(start), this.element.getBoundingClientRect()];
    styled(this.#suggestions.element, {
      "--left": `${at.left - frame.left}px`,
      top: `${at.bottom - frame.top}px`,
    });
  }

  /** Where a character stands on the screen. @param {number} offset */
  #placeOf(offset) {
    const [range, texts] = [new Range(), document.createTreeWalker(this.#copy, NodeFilter.SHOW_TEXT)];
    let left = offset;
    while (texts.nextNode() && left >= (texts.currentNode.nodeValue ?? "").length) {
      left -= (texts.currentNode.nodeValue ?? "").length;
    }
    range.setStart(texts.currentNode, left);
    range.setEnd(texts.currentNode, left + 1);
    return range.getBoundingClientRect();
  }
}
