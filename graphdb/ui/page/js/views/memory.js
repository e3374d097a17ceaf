/** The memory of one model over its steps, and the tensors that are live at one of them. */

import { tile } from "../graph/panels.js";
import { Latest } from "../lib/api.js";
import { h, styled } from "../lib/dom.js";
import { bytes, counted, figure, typeOf, whole } from "../lib/format.js";
import { adjust, go, link, Route } from "../lib/route.js";
import { modelPicker } from "../parts/model-picker.js";
import { empty, Pane, warnings } from "../parts/pane.js";
import { SizesForm } from "../parts/sizes-form.js";
import { pager, table } from "../parts/table.js";
import { timelineChart } from "../parts/timeline.js";

/** @import { Column } from "../parts/table.js" */
/** @import { Link, Live, LiveTensor, Timeline, View } from "../types.js" */

/** @returns {View} */
export function memoryView() {
  const [timelines, lives] = [new Latest("timeline"), new Latest("live")];
  const picker = modelPicker("Model", (model) => go(link("memory", { model })));
  const sizes = new SizesForm();
  const upper = new Pane(h("div", { class: "timeline" }));
  const lower = new Pane(h("div", { class: "column results" }));
  /** @type {ReturnType<typeof timelineChart> | undefined} */
  let chart;

  /** @param {Timeline} timeline */
  function renderTimeline(timeline) {
    const { peak_bytes: peak, peak_step: step, lower_bound: bound, arena_bytes: arena } = timeline;
    if (peak === null || step === null) return empty("The memory is unknown", timeline.caveats.join(" "));
    chart = timelineChart(timeline, (chosen) => adjust({ step: chosen, page: null }));
    const toPeak = h(
      "button",
      { class: "plain", onclick: () => adjust({ step: null, page: null }) },
      whole(step),
    );
    const tiles = [
      tile("Peak", figure(peak, bytes, timeline.unsized_tensors > 0)),
      tile("At step", toPeak),
      bound !== null && tile("Its planner's lower bound", bytes(bound)),
      arena !== null && tile("Its planner's arena", bytes(arena)),
      h(
        "small",
        {},
        "Activations and workspaces; not inputs, weights or padding. Click a step to see what is live.",
      ),
    ];
    return [h("div", { class: "tiles" }, tiles), warnings(timeline.caveats), chart.element];
  }

  const toolbar = h("div", { class: "toolbar" }, picker.element, sizes.element);
  return {
    element: h("div", { class: "view" }, toolbar, upper.element, lower.element),
    async show(route) {
      const { subject } = route;
      picker.set(subject.model);
      sizes.show(subject.model ? [subject.model] : [], subject.sizes);
      if (!subject.model) {
        upper.set(empty("No model is open", "Choose one above to see where its memory goes."));
        return lower.set(null);
      }
      const answer = timelines.get(subject);
      await upper.show(answer, renderTimeline);
      const timeline = await answer.catch(() => null);
      if (!route.isCurrent) return;
      if (!timeline || timeline.peak_step === null) return lower.set(null);
      const step = route.number("step") ?? timeline.peak_step;
      chart?.mark(step);
      const live = lives.get({ ...subject, step, page: route.number("page") ?? 0 });
      await lower.show(live, (tensors) => renderLive(tensors, timeline.last_step));
    },
  };
}

/** @param {Live} live @param {number} lastStep */
function renderLive({ step, rows, paging }, lastStep) {
  if (!step) return empty("There is no such step", "Click one in the timeline.");
  /** @param {number} steps */
  const percent = (steps) => `${(100 * steps) / (lastStep + 1)}%`;
  /** @param {LiveTensor} tensor */
  const span = ({ first_step: first, last_step: last }) => {
    const bar = styled(h("i"), { left: percent(first ?? 0), width: percent((last ?? 0) - (first ?? 0) + 1) });
    return styled(h("span", { class: "span" }, bar), { "--now": percent(step.step + 0.5) });
  };
  /** @param {LiveTensor} tensor */
  const share = (tensor) => (tensor.bytes && step.live_bytes ? (100 * tensor.bytes) / step.live_bytes : null);
  /** @type {Column<LiveTensor>[]} */
  const columns = [
    { label: "Bytes", class: "number", cell: (tensor) => figure(tensor.bytes, bytes) },
    { label: "Share", class: "number", cell: (tensor) => share(tensor)?.toFixed(1).concat("%") },
    { label: "Tensor", class: "name", cell: (tensor) => tensor.name },
    { label: "Type", cell: (tensor) => h("code", {}, typeOf(tensor) || "?") },
    { label: "Made by", cell: (tensor) => named(tensor.producer) },
    { label: "Kept by", cell: (tensor) => (tensor.returned ? "the graph's output" : named(tensor.kept_by)) },
    {
      label: "Steps",
      class: "number",
      cell: (tensor) => [tensor.first_step, tensor.last_step].map((at) => figure(at, whole)).join(" to "),
    },
    { label: "Lifetime", class: "wide", cell: span },
  ];
  const size = figure(step.live_bytes, bytes, step.unsized_tensors > 0);
  const summary = [
    h("strong", {}, `Step ${whole(step.step)}: ${size} in ${counted(paging.total, "tensor")}`),
    h("span", {}, `at ${step.name ?? "an op"} (${step.kind}). Click a tensor to see it in the graph.`),
    pager(paging),
  ];
  /** @param {LiveTensor} tensor */
  const open = ({ tensor, producer }) =>
    go(new Route().to("graph", { tensors: tensor, node: producer.node }));
  return [h("div", { class: "summary" }, summary), table(columns, rows, open)];
}

/** @param {Link | null} node */
function named(node) {
  return node && h("span", { title: node.name }, node.kind, " ", h("small", {}, node.name));
}
