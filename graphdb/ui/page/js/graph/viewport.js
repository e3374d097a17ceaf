/** Panning and zooming a picture. */

import { h } from "../lib/dom.js";

const SMALLEST = 0.01;
const LARGEST = 4;
const RECOGNIZABLE = 0.3; // the least scale at which a picture is first shown whole
const READABLE = 0.6;
const NEARLY_READABLE = 0.5; // from here on, zooming in is not worth cropping the picture
const NATURAL = 1.1;
const MARGIN = 14;
const CONTEXT = 60; // pixels that are shown beyond a part which is brought into view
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

  /** Show all of the picture, or where that would need less than the scale `least`, its start. */
  fit(least = SMALLEST) {
    if (!this.#picture) return;
    const [width, height] = [this.#picture.width.baseVal.value, this.#picture.height.baseVal.value];
    const { clientWidth, clientHeight } = this.element;
    const across = Math.min(NATURAL, (clientWidth - 2 * MARGIN) / width);
    const whole = Math.min(across, (clientHeight - 2 * MARGIN) / height);
    this.#scale = whole >= least ? whole : Math.min(0.85, Math.max(READABLE, across));
    this.#x = Math.max(MARGIN, (clientWidth - width * this.#scale) / 2);
    this.#y = Math.max(MARGIN, (clientHeight - height * this.#scale) / 2);
    this.pan(0, 0);
  }

  fitRecognizably() {
    this.fit(RECOGNIZABLE);
  }

  /** Zoom in on a part of the picture, unless it can be read already. @param {Element} part */
  makeReadable(part) {
    if (this.#scale < NEARLY_READABLE) this.zoom(READABLE / this.#scale, middle(part));
    this.bringIntoView(part);
  }

  /** Pan as little as shows a part of the picture, or of a large one its start. @param {Element} part */
  bringIntoView(part) {
    const [frame, box] = [this.element.getBoundingClientRect(), part.getBoundingClientRect()];
    this.pan(
      shift([box.left, box.right], [frame.left, frame.right]),
      shift([box.top, box.bottom], [frame.top, frame.bottom]),
    );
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

/** How far a span must move to lie within another. @param {number[]} span @param {number[]} room */
function shift([start, end], [least, most]) {
  if (start >= least && end <= most) return 0;
  const context = Math.max(MARGIN, Math.min(CONTEXT, (most - least - (end - start)) / 2));
  return Math.max(least + context - start, Math.min(0, most - context - end));
}

/** @param {Element} element */
export function middle(element) {
  const { x, y, width, height } = element.getBoundingClientRect();
  return { x: x + width / 2, y: y + height / 2 };
}
