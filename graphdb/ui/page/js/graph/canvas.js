/** A picture to explore by mouse and keyboard, with its buttons and legend. */

import { download, fill, h } from "../lib/dom.js";
import { change, Route } from "../lib/route.js";
import { Pane } from "../parts/pane.js";
import { colouring } from "./colours.js";
import { Drawing } from "./drawing.js";
import { middle, Viewport } from "./viewport.js";

/** @import { Box, Picture } from "../types.js" */

/** @type {Record<string, number[] | undefined>} */
const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const ZOOM_STEP = 1.3;
const PAN_STEP = 120;

export class Canvas {
  #viewport = new Viewport();
  #legend = h("div", { class: "legend" });
  #symbols = h("code");
  #omissions = h("details", { class: "omissions" });
  #spoken = h("p", { class: "unseen", "aria-live": "polite" });
  #pane = new Pane(h("section", { class: "canvas" }));
  element = this.#pane.element;
  /** @type {Drawing | undefined} */
  #drawing;
  /** The box that the keyboard is on. @type {Box | undefined} */
  #current;
  /** The module that was just opened or closed, and where it stood. @type {{key: string, at: DOMRect, isByKeyboard: boolean} | null} */
  #anchor = null;
  /** The node that was last pointed at. @type {number | null} */
  #node = null;
  #name = "";
  /** @type {string | undefined} */
  #caption;

  /**
   * @param {(node: number | null) => void} choose
   * @param {string} [prefix] Of this picture's `opened` and `closed` in the URL.
   */
  constructor(choose, prefix = "") {
    this.choose = choose;
    this.keys = { opened: `${prefix}opened`, closed: `${prefix}closed` };
    /** @param {string} text @param {string} label @param {() => void} onclick */
    const button = (text, label, onclick) =>
      h("button", { title: label, "aria-label": label, onclick }, text);
    const buttons = [
      button("+", "Zoom in", () => this.#viewport.zoom(ZOOM_STEP)),
      button("−", "Zoom out", () => this.#viewport.zoom(1 / ZOOM_STEP)),
      button("Fit", "Fit", () => this.#viewport.fit()),
      button("Save SVG", "Save SVG", () => this.#save()),
    ];
    const tools = h("div", { class: "tools group" }, buttons);
    const foot = h("footer", {}, this.#legend, this.#symbols, this.#omissions);
    this.content = h("div", { class: "stage" }, this.#viewport.element, tools, foot, this.#spoken);
    this.#viewport.element.addEventListener("keydown", (event) => {
      if (!event.ctrlKey && !event.metaKey && !event.altKey && this.#press(event)) event.preventDefault();
    });
  }

  /** The modules that the user has opened and closed. @param {Route} route */
  folding(route) {
    return { opened: route.params.getAll(this.keys.opened), closed: route.params.getAll(this.keys.closed) };
  }

  /**
   * @param {Promise<Picture>} answer
   * @param {{name: string, colour: string}} look
   * @returns {Promise<boolean>} Whether that picture is now shown.
   */
  async show(answer, { name, colour }) {
    await this.#pane.show(answer, (picture) => {
      if (this.element.firstChild !== this.content) fill(this.element, this.content); // to be measured
      this.#name = name;
      this.#draw(picture);
      return this.content;
    });
    const drawing = this.#drawing;
    if (!drawing || drawing.picture !== (await answer.catch(() => null))) return false;
    const { fill: fillOf, legend, caption } = colouring(drawing.picture, colour);
    this.#caption = caption;
    drawing.paint(fillOf);
    fill(this.#legend, legend);
    return true;
  }

  /** @param {HTMLElement} message */
  showInstead(message) {
    this.#pane.set(message);
  }

  /** Ring a node's box and bring it into view. Return whether it has one. @param {number | null} node */
  point(node) {
    const box = this.#drawing?.boxOf(node);
    if (box !== this.#current && (node !== this.#node || !this.#current)) this.#moveTo(box);
    this.#node = node;
    return box !== undefined;
  }

  /** @param {number} node */
  has(node) {
    return this.#drawing?.boxOf(node) !== undefined;
  }

  focus() {
    this.#viewport.element.focus();
  }

  /** The scale at which all of the picture would fit a space. @param {number} width @param {number} height */
  scaleIn(width, height) {
    const picture = this.#drawing?.element;
    return picture ? Math.min(width / picture.width.baseVal.value, height / picture.height.baseVal.value) : 1;
  }

  /** Show the whole picture, or of a large one the first box that is marked. */
  showAfresh() {
    this.#viewport.fitRecognizably();
    const boxes = this.#drawing?.picture.boxes ?? [];
    const first = this.#current ?? boxes.find((box) => box.is_lit || box.change) ?? boxes[0];
    const group = this.#drawing?.boxes.get(first);
    if (group) this.#viewport.bringIntoView(group);
  }

  /** @param {Picture} picture */
  #draw(picture) {
    const drawing = new Drawing(picture, {
      open: (key) => this.#toggle(key, "opened", "closed"),
      close: (key) => this.#toggle(key, "closed", "opened"),
      choose: (node) => this.choose(node),
    });
    this.#drawing = drawing;
    this.#current = undefined;
    this.#viewport.set(drawing.element);
    drawing.addButtons();
    fill(this.#symbols, drawing.symbols);
    this.#omissions.hidden = !picture.omissions.length;
    fill(this.#omissions, h("summary", {}, picture.omissions.join(" ")));
    const anchor = this.#anchor;
    const toggled = anchor && drawing.modules.get(anchor.key);
    if (toggled) {
      const at = toggled.getBoundingClientRect();
      this.#viewport.pan(anchor.at.x + anchor.at.width / 2 - middle(toggled).x, anchor.at.y - at.y);
      this.#viewport.makeReadable(toggled);
    } else {
      this.showAfresh();
    }
    this.#anchor = null;
    if (anchor?.isByKeyboard) this.#moveTo(drawing.firstIn(anchor.key));
  }

  /** @param {string} key @param {"opened" | "closed"} to @param {"opened" | "closed"} from */
  #toggle(key, to, from, isByKeyboard = false) {
    const at = this.#drawing?.modules.get(key)?.getBoundingClientRect();
    this.#anchor = at ? { key, at, isByKeyboard } : null;
    const folding = this.folding(new Route());
    change({
      [this.keys[to]]: [...new Set([...folding[to], key])],
      [this.keys[from]]: folding[from].filter((other) => other !== key),
    });
  }

  /** @param {Box | undefined} box */
  #moveTo(box) {
    this.#current = box;
    this.#drawing?.mark(box);
    const group = box && this.#drawing?.boxes.get(box);
    if (group) this.#viewport.makeReadable(group);
    fill(this.#spoken, box?.title);
  }

  /** Return whether the key has a meaning here. @param {KeyboardEvent} event */
  #press({ key, shiftKey }) {
    const [direction, box] = [DIRECTIONS[key], this.#current];
    if (direction && shiftKey) this.#viewport.pan(-direction[0] * PAN_STEP, -direction[1] * PAN_STEP);
    else if (direction) this.#step(direction);
    else if (key === "Enter" && box?.key) this.#toggle(box.key, "opened", "closed", true);
    else if (key === "Enter" && box) this.choose(box.node);
    else if (key === "Backspace" && box?.around) this.#toggle(box.around, "closed", "opened", true);
    else if (key === "Escape") this.choose(null);
    else if (key === "+" || key === "=") this.#viewport.zoom(ZOOM_STEP);
    else if (key === "-") this.#viewport.zoom(1 / ZOOM_STEP);
    else if (key === "0") this.#viewport.fit();
    else return false;
    return true;
  }

  /** @param {number[]} direction */
  #step(direction) {
    const group = this.#current && this.#drawing?.boxes.get(this.#current);
    const next = this.#drawing?.nearest(middle(group ?? this.element), group && direction);
    if (next) this.#moveTo(next);
  }

  #save() {
    if (this.#drawing) download(`${this.#name}.svg`, "image/svg+xml", this.#drawing.asFile(this.#caption));
  }
}
