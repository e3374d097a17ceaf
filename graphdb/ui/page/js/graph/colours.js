/** The ways to colour a picture's boxes, each with its legend. */

import { h, styled } from "../lib/dom.js";
import { bytes, compact, counted, figure, time, whole } from "../lib/format.js";

/** @import { Box, Figure, Picture } from "../types.js" */
/** @typedef {{fill: (box: Box) => string, legend: HTMLElement[], caption?: string}} Colouring A saved file has the caption. */

/** @type {Record<Figure, {label: string, format: (value: number) => string, advice: string}>} */
export const FIGURES = {
  macs: { label: "MACs", format: compact, advice: "No op here has a known cost." },
  bytes: { label: "Bytes", format: bytes, advice: "No result here has a known size." },
  lifetime: {
    label: "Lifetime",
    format: (steps) => counted(steps, "step"),
    advice: "No result here has one.",
  },
  time_us: { label: "Time", format: time, advice: "No times: ingest the model with --profile." },
};

const CHANGES = { added: "#8fdca4", removed: "#f7a39b", changed: "#ffd166" };
const PLAIN = "#f1f2f5";
const UNKNOWN = "#bccbe8";
const COLD = [255, 247, 222];
const HOT = [247, 112, 66];

/** @param {Picture} picture @param {string} by A figure, "change", or else the family. @returns {Colouring} */
export function colouring(picture, by) {
  if (by === "change") {
    const present = Object.entries(CHANGES).filter(([sort]) =>
      picture.boxes.some((box) => box.change === sort),
    );
    const legend = present.map(([sort, fill]) =>
      swatch(fill, sort === "changed" ? "changed, or has changes" : sort),
    );
    return { fill: (box) => (box.change ? CHANGES[box.change] : PLAIN), legend };
  }
  if (by in FIGURES) return heat(picture.boxes, /** @type {Figure} */ (by));
  return {
    fill: (box) => box.fill,
    legend: picture.legend.map(([fill, families]) => swatch(fill, families)),
  };
}

/** A box's title and known figures, for its tooltip. @param {Box} box */
export function describe(box) {
  const figures = Object.entries(FIGURES).flatMap(([key, { label, format }]) => {
    const [value, isPartial] = box.figures[/** @type {Figure} */ (key)];
    return value ? [`${label}: ${figure(value, format, isPartial)}`] : [];
  });
  const summed = `Of all ${whole(box.nodes)} ${box.key ? "nodes in it" : "copies"} together:`;
  return [box.title, ...(box.nodes > 1 && figures.length ? [summed] : []), ...figures].join("\n");
}

/** @param {Box[]} boxes @param {Figure} key @returns {Colouring} */
function heat(boxes, key) {
  const { label, format, advice } = FIGURES[key];
  const most = Math.max(0, ...boxes.map((box) => box.figures[key][0] ?? 0));
  const isPartial = boxes.some((box) => box.figures[key][1]);
  /** @param {Box} box */
  const fill = (box) => {
    const [value] = box.figures[key];
    if (!value) return value === null ? UNKNOWN : PLAIN;
    return blend(Math.sqrt(value / most)); // the root keeps one large box from making all others pale
  };
  const unknown = boxes.some((box) => box.figures[key][0] === null) ? [swatch(UNKNOWN, "unknown")] : [];
  if (!most) return { fill, legend: [h("span", {}, advice), ...unknown] };
  const shades = Array.from({ length: 20 }, (_, place) => blend(Math.sqrt(place / 19)));
  const ramp = shades.map((shade) => styled(h("i", { class: "ramp" }), { "--fill": shade }));
  const top = figure(most, format, isPartial);
  const caption = `${label}: from pale to orange, which is ${top}. Grey is none, and blue unknown.`;
  return { fill, legend: [h("span", {}, "0", ramp, top), swatch(PLAIN, "none"), ...unknown], caption };
}

/** @param {number} share From 0 for cold to 1 for hot. */
function blend(share) {
  return `rgb(${COLD.map((cold, channel) => Math.round(cold + (HOT[channel] - cold) * share)).join()})`;
}

/** @param {string} fill @param {string} label */
function swatch(fill, label) {
  return h("span", {}, styled(h("i"), { "--fill": fill }), label);
}
