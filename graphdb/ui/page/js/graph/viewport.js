/** Panning and zooming a picture. */

import { h } from "../lib/dom.js";

const SMALLEST = 0.01;
const LARGEST = 4;
const READABLE = 0.6; // the least scale at which a picture is first shown
const NATURAL = 1.1;
const MARGIN = 28;
const DRAG_START = 4; // pixels, below which a drag is a click

export class Viewport {
  element = h("div", { class: "viewport", tabindex: 0, role: "application", "aria-label": "Graph" });
  /** @type {SVGSVGElement | null} */
  #picture = null;
  #x = 0;
  #y = 0;
  #scale = 1;

  constructor() {
    this.element.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    this.element.addEventListener("pointerdown", (event) => this.#drag(event));
  }

  /** Put a picture in place of the last, at the same position and scale. @param {SVGSVGElement} picture */
  set(picture) {
    this.#picture = picture;
    this.element.replaceChildren(picture);
    this.pan(0, 0);
  }

  /** @param {number} x @param {number} y */
  pan(x, y) {
    this.#x += x;
    this.#y += y;
    this.#picture?.style.setProperty(
      "transform",
      `translate(${this.#x}px, ${this.#y}px) scale(${this.#scale})`,
    );
  }

  /** @param {number} factor @param {{x: number, y: number}} [point] The place on the screen that stays. */
  zoom(factor, point = middle(this.element)) {
    const frame = this.element.getBoundingClientRect();
    const scale = Math.min(LARGEST, Math.max(SMALLEST, this.#scale * factor));
    const shrinkage = 1 - scale / this.#scale;
    this.#scale = scale;
    this.pan((point.x - frame.x - this.#x) * shrinkage, (point.y - frame.y - this.#y) * shrinkage);
  }

  /** Show all of the picture, or where that would need less than the scale `least`, its top. */
  fit(least = SMALLEST) {
    if (!this.#picture) return;
    const [width, height] = [this.#picture.width.baseVal.value, this.#picture.height.baseVal.value];
    const { clientWidth, clientHeight } = this.element;
    const across = Math.min(NATURAL, (clientWidth - 2 * MARGIN) / width);
    const whole = Math.min(across, (clientHeight - 2 * MARGIN) / height);
    this.#scale = whole >= least ? whole : Math.min(0.85, Math.max(least, across));
    this.#x = (clientWidth - width * this.#scale) / 2;
    this.#y = Math.max(MARGIN, (clientHeight - height * this.#scale) / 2);
    this.pan(0, 0);
  }

  fitReadably() {
    this.fit(READABLE);
  }

  /** Centre a part of the picture, unless it can be seen and read already. @param {Element} part */
  bringIntoView(part) {
    if (this.#scale < READABLE) this.zoom(READABLE / this.#scale, middle(part));
    const [frame, box] = [this.element.getBoundingClientRect(), part.getBoundingClientRect()];
    const [from, to] = [middle(part), middle(this.element)];
    const isBeside = box.left < frame.left || box.right > frame.right;
    const isAboveOrBelow = box.top < frame.top || box.bottom > frame.bottom;
    this.pan(isBeside ? to.x - from.x : 0, isAboveOrBelow ? to.y - from.y : 0);
  }

  /** A trackpad's pinch comes as the wheel with Ctrl. @param {WheelEvent} event */
  #wheel(event) {
    event.preventDefault();
    if (event.ctrlKey || event.metaKey)
      this.zoom(Math.exp(-Math.max(-30, Math.min(30, event.deltaY)) / 100), event);
    else this.pan(-event.deltaX, -event.deltaY);
  }

  /** @param {PointerEvent} start */
  #drag(start) {
    if (start.button > 1) return;
    const { element } = this;
    const dragging = new AbortController();
    let last = start;
    /** @param {PointerEvent} event */
    const move = (event) => {
      if (last === start && Math.hypot(event.x - start.x, event.y - start.y) < DRAG_START) return;
      element.setPointerCapture(event.pointerId); // which also keeps the click from the box under it
      this.pan(event.x - last.x, event.y - last.y);
      last = event;
    };
    element.addEventListener("pointermove", move, { signal: dragging.signal });
    for (const end of ["pointerup", "pointercancel"]) {
      addEventListener(end, () => dragging.abort(), { signal: dragging.signal });
    }
  }
}

/** @param {Element} element */
export function middle(element) {
  const { x, y, width, height } = element.getBoundingClientRect();
  return { x: x + width / 2, y: y + height / 2 };
}
