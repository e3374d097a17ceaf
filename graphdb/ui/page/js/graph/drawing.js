/** One laid-out picture as SVG elements, by the numbers of its boxes, frames and arrows. */

import { svg } from "../lib/dom.js";
import { describe } from "./colours.js";
import { middle } from "./viewport.js";

/** @import { Box, Picture } from "../types.js" */
/** @typedef {{open: (key: string) => void, close: (key: string) => void, choose: (node: number) => void}} Actions */

export class Drawing {
  /** @type {Map<Box, SVGGElement>} */
  boxes = new Map();
  /** Folded boxes and frames, by key. @type {Map<string, SVGGElement>} */
  modules = new Map();

  /** @param {Picture} picture @param {Actions} actions */
  constructor(picture, actions) {
    this.picture = picture;
    this.element = parse(picture.svg);
    for (const title of this.element.querySelectorAll("title")) title.remove();
    const [, ...notes] = this.element.querySelectorAll(".graph > text"); // after the picture's title
    /** What the letters on the arrows stand for. */
    this.symbols = notes
      .map((note) => note.textContent?.trim())
      .join(" ")
      .trim();
    for (const { number, key, unroll_key } of picture.frames) {
      const group = this.#group(`frame${number}`);
      group.querySelector("text")?.addEventListener("click", () => actions.close(key));
      group.classList.toggle("copies", unroll_key !== null);
      this.modules.set(key, group);
    }
    for (const box of picture.boxes) {
      const { key, node } = box;
      const group = this.#group(`box${box.number}`, describe(box) + (key ? "\nClick to open" : ""));
      group.classList.toggle("lit", box.is_lit);
      if (box.change) group.classList.add(box.change);
      group.classList.toggle("folded", key !== null);
      group.addEventListener("click", () => (key ? actions.open(key) : actions.choose(node)));
      this.boxes.set(box, group);
      if (key) this.modules.set(key, group);
    }
    this.arrows = picture.arrows.map(({ tail, head, node, label, is_lit }, number) => {
      const group = this.#group(`arrow${number}`, label);
      group.classList.toggle("lit", is_lit);
      if (node !== null) group.addEventListener("click", () => actions.choose(node));
      return { ends: [tail, head], group };
    });
    this.actions = actions;
  }

  /** Give each frame a button that closes it, and copies one that unrolls them. It must be on the page. */
  addButtons() {
    const measured = this.picture.frames.map((frame) => ({
      ...frame,
      at: this.modules.get(frame.key)?.getBBox(),
    }));
    for (const { key, unroll_key: unroll, at } of measured) {
      if (!at) continue;
      // The buttons come last in the picture, so that no arrow lies over them.
      const [group, x, y] = [this.modules.get(key)?.parentNode, at.x + at.width - 4, at.y + 3];
      group?.append(frameButton("Close", "M-3 0h6", x, y, () => this.actions.close(key)));
      if (unroll)
        group?.append(
          frameButton("Show each copy", "M-3 0h6M0-3v6", x - 16, y, () => this.actions.open(unroll)),
        );
    }
  }

  /** @param {(box: Box) => string} fillOf */
  paint(fillOf) {
    for (const [box, group] of this.boxes) group.style.setProperty("--fill", fillOf(box));
  }

  /** Ring one box, and stress its arrows. @param {Box | undefined} chosen */
  mark(chosen) {
    for (const [box, group] of this.boxes) group.classList.toggle("chosen", box === chosen);
    for (const { ends, group } of this.arrows)
      group.classList.toggle("chosen", ends.includes(chosen?.number ?? -1));
  }

  /** @param {number | null} node */
  boxOf(node) {
    return this.picture.boxes.find((box) => box.key === null && box.node === node);
  }

  /** The box of a folded module, or the first in an open one. @param {string} key */
  firstIn(key) {
    const at = this.modules.get(key)?.getBoundingClientRect();
    return at && this.nearest({ x: at.x + at.width / 2, y: at.y + Math.min(at.height / 2, 60) });
  }

  /**
   * The box that is nearest to a point of the screen; with a direction, among those that lie that way.
   * @param {{x: number, y: number}} from
   * @param {number[]} [direction]
   */
  nearest(from, [right, down] = [0, 0]) {
    let [best, least] = [/** @type {Box | undefined} */ (undefined), Infinity];
    for (const [box, group] of this.boxes) {
      const to = middle(group);
      const [x, y] = [to.x - from.x, to.y - from.y];
      const distance = Math.hypot(x, y) + Math.abs(x * down) / 2 + Math.abs(y * right) * 3;
      const isThatWay = (!right && !down) || x * right + y * down > 2;
      if (isThatWay && distance < least) [best, least] = [box, distance];
    }
    return best;
  }

  /** The picture as a file of its own, in its present colours. @param {string} [caption] What they mean. */
  asFile(caption) {
    const file = parse(this.picture.svg);
    for (const [box, group] of this.boxes) {
      for (const shape of file.querySelectorAll(`#box${box.number} > :is(path, polygon):not([fill=none])`)) {
        shape.setAttribute("fill", group.style.getPropertyValue("--fill"));
      }
    }
    if (caption) addCaption(file, caption);
    return new XMLSerializer().serializeToString(file);
  }

  /** @param {string} id @param {string} [tooltip] */
  #group(id, tooltip) {
    const group = /** @type {SVGGElement} */ (this.element.getElementById(id));
    group.removeAttribute("id"); // a diff has two pictures on the page
    if (tooltip) group.prepend(svg("title", {}, tooltip));
    return group;
  }
}

/** @param {string} label @param {string} sign @param {number} x @param {number} y @param {() => void} onclick */
function frameButton(label, sign, x, y, onclick) {
  const attributes = { class: "button", role: "button", transform: `translate(${x} ${y})`, onclick };
  return svg("g", attributes, svg("title", {}, label), svg("circle", { r: 6.5 }), svg("path", { d: sign }));
}

/** A line below the picture. @param {SVGSVGElement} file @param {string} caption */
function addCaption(file, caption) {
  const { width: drawn, height: top } = file.viewBox.baseVal;
  const [width, height] = [Math.max(drawn, 5.5 * caption.length), top + 20];
  file.append(svg("text", { x: 10, y: top + 11, "font-family": "sans-serif", "font-size": 10 }, caption));
  file.prepend(svg("rect", { width, height, fill: "white" }));
  file.setAttribute("viewBox", `0 0 ${width} ${height}`);
  file.setAttribute("width", `${width}pt`);
  file.setAttribute("height", `${height}pt`);
}

/** @param {string} text */
function parse(text) {
  const root = new DOMParser().parseFromString(text, "image/svg+xml").documentElement;
  if (!(root instanceof SVGSVGElement)) throw new Error("The picture could not be read.");
  return root;
}
