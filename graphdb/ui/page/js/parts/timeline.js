/** The chart of live bytes by step. */

import { fill, h, styled, svg } from "../lib/dom.js";
import { bytes, figure, whole } from "../lib/format.js";

/** @import { Step, Timeline } from "../types.js" */

const HEADROOM = 1.08;

/** @param {Timeline} timeline @param {(step: number) => void} choose */
export function timelineChart({ points, last_step: last, peak_bytes: peak }, choose) {
  const top = (peak || 1) * HEADROOM;
  /** The middle of a step, as a share of the width. @param {number} step */
  const across = (step) => `${(100 * (step + 0.5)) / (last + 1)}%`;
  const [cursor, hover] = [h("div", { class: "cursor" }), h("div", { class: "hover" })];
  const frame = { viewBox: `0 0 ${last + 1} 1`, preserveAspectRatio: "none" };
  const levels = ticks(top, 4, (rough) => 2 ** Math.ceil(Math.log2(rough))).map((value) => {
    return styled(h("div", { class: "level" }, h("span", {}, bytes(value))), {
      bottom: `${(100 * value) / top}%`,
    });
  });
  const steps = ticks(last, 10, roundNumber).map((step) => {
    return styled(h("span", { class: "tick" }, whole(step)), { left: across(step) });
  });
  const slider = {
    role: "slider",
    tabindex: 0,
    "aria-label": "Step",
    "aria-valuemin": 0,
    "aria-valuemax": last,
  };
  const plot = h("div", { class: "plot", ...slider }, levels, svg("svg", frame, areas(points, last, top)));
  plot.append(...steps, cursor, hover);

  /** @param {MouseEvent} event */
  function pointAt(event) {
    const { left, width } = plot.getBoundingClientRect();
    const step = ((event.clientX - left) / width) * (last + 1) - 0.5;
    return points.reduce((best, point) =>
      Math.abs(point.step - step) < Math.abs(best.step - step) ? point : best,
    );
  }

  plot.addEventListener("click", (event) => choose(pointAt(event).step));
  plot.addEventListener("pointermove", (event) => {
    const { step, kind, live_bytes, unsized_tensors } = pointAt(event);
    const size = h("b", {}, figure(live_bytes, bytes, unsized_tensors > 0));
    fill(styled(hover, { left: across(step) }), h("span", {}, size, ` at step ${whole(step)}, ${kind}`));
    hover.classList.toggle("flipped", step > last / 2);
  });
  plot.addEventListener("keydown", (event) => {
    const now = Number(plot.ariaValueNow);
    const next = { ArrowLeft: now - 1, ArrowRight: now + 1, Home: 0, End: last }[event.key];
    if (next !== undefined) choose(Math.max(0, Math.min(last, next)));
  });

  const phases = [...new Set(points.map((point) => point.phase))];
  const legend =
    phases.length > 1 && phases.map((phase) => h("span", { class: phase }, h("i"), phase ?? "no phase"));
  return {
    element: h("div", { class: "chart" }, h("div", { class: "legend" }, legend), plot),
    /** @param {number} step */
    mark(step) {
      plot.ariaValueNow = String(step);
      styled(cursor, { left: across(Math.min(step, last)) });
    },
  };
}

/** A stepped area for each phase. @param {Step[]} points @param {number} last @param {number} top */
function areas(points, last, top) {
  /** @type {Map<string | null, string>} */
  const outlines = new Map();
  points.forEach(({ step, phase, live_bytes }, place) => {
    const [start, end] = [place ? step : 0, points[place + 1]?.step ?? last + 1];
    outlines.set(phase, `${outlines.get(phase) ?? ""}M${start} 1V${1 - (live_bytes ?? 0) / top}H${end}V1z`);
  });
  return [...outlines].map(([phase, d]) => svg("path", { class: phase, d }));
}

/** At most `count` round values from 0 on. @param {number} end @param {number} count @param {(rough: number) => number} round */
function ticks(end, count, round) {
  const gap = round(Math.max(1, end / count));
  return Array.from({ length: Math.floor(end / gap) + 1 }, (_, place) => place * gap);
}

/** The next of 1, 2, 5, 10, 20 and so on. @param {number} rough */
function roundNumber(rough) {
  const power = 10 ** Math.floor(Math.log10(rough));
  return power * ([1, 2, 5].find((digit) => digit * power >= rough) ?? 10);
}
