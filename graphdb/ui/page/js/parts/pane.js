/** A part of the page that waits for an answer, and the words for when there is none. */

import { isAborted } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";

/** @import { Child } from "../lib/dom.js" */

export class Pane {
  /** @type {unknown} */
  #awaited = null;

  /** @param {HTMLElement} element */
  constructor(element) {
    this.element = element;
  }

  /**
   * Show an answer when it comes, or its failure. Nothing is done twice for one answer.
   * @template T
   * @param {Promise<T>} answer
   * @param {(value: T) => Child | Child[]} render
   * @param {(error: Error) => Child | Child[]} [renderFailure]
   */
  async show(answer, render, renderFailure = failure) {
    if (answer === this.#awaited) {
      await answer.catch(() => {});
      return;
    }
    this.#awaited = answer;
    this.element.ariaBusy = "true";
    try {
      const value = await answer;
      if (answer === this.#awaited) this.#put(render(value));
    } catch (error) {
      if (answer === this.#awaited && !isAborted(error))
        this.#put(renderFailure(/** @type {Error} */ (error)));
    }
  }

  /** Show this at once, and wait for nothing. @param {Child | Child[]} content */
  set(content) {
    this.#awaited = null;
    this.#put(content);
  }

  /** @param {Child | Child[]} content */
  #put(content) {
    this.element.ariaBusy = null;
    if (content !== this.element.firstChild || this.element.childNodes.length > 1)
      fill(this.element, content);
  }
}

/** @param {Error} error */
export function failure(error) {
  return h("p", { class: "notice error", role: "alert" }, withCode(error.message));
}

/** Nothing, if there are none. @param {string[]} texts */
export function warnings(texts) {
  const lines = texts.map((text) => h("p", {}, withCode(text)));
  return lines.length > 0 && h("div", { class: "notice warning" }, lines);
}

/** What a view shows when it has nothing, with what to do next. @param {string} title @param {string} advice */
export function empty(title, advice) {
  return h("div", { class: "empty" }, h("h2", {}, title), h("p", {}, withCode(advice)));
}

/** Messages put commands in backquotes. @param {string} text */
function withCode(text) {
  return text.split(/`([^`\n]+)`/).map((part, place) => (place % 2 ? h("code", {}, part) : part));
}
