/** What stands beside the graph: the chosen node, or else the model. */

import { breakable, h, styled } from "../lib/dom.js";
import { bytes, counted, figure, time, totalOf, TOTALS, typeOf, whole } from "../lib/format.js";
import { warnings } from "../parts/pane.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Detailed, GraphNode, Link, Operand, Output, Overview } from "../types.js" */
/** @typedef {(link: Link) => HTMLElement} LinkTo */

const KINDS_SHOWN = 12;
const INPUTS_SHOWN = 5;

/** @param {Overview} model */
export function modelPanel(model) {
  const most = model.ops.at(0)?.ops ?? 1;
  const kinds = model.ops.slice(0, KINDS_SHOWN).map(({ kind, ops }) => {
    const bar = styled(h("i"), { width: `${(100 * ops) / most}%` });
    return h("li", {}, h("span", {}, kind), h("span", {}, bar), h("span", {}, whole(ops)));
  });
  const totals = TOTALS.map((total) => tile(total.label, totalOf(model, total)));
  const inputs = model.inputs
    .slice(0, INPUTS_SHOWN)
    .map((tensor) => fact(tensor.name ?? "", typeOf(tensor) || "?"));
  const notes = model.notes.map(({ line, message }) => h("p", {}, line ? `Line ${line}: ` : "", message));
  return [
    h("h2", {}, breakable(model.name)),
    h("p", { class: "subtitle" }, [model.format, model.producer].filter(Boolean).join(" · ")),
    h("div", { class: "tiles" }, totals, model.time_us !== null && tile("Time", time(model.time_us))),
    warnings(model.caveats),
    section("Inputs", facts(inputs), more(model.inputs.length - inputs.length + model.more_inputs)),
    section(
      "Ops",
      kinds.length > 0 && h("ul", { class: "bars" }, kinds),
      more(model.ops.length - kinds.length),
    ),
    section("Tags", facts(Object.entries(model.tags).map((pair) => fact(...pair)))),
    section("Notes", ...notes, more(model.more_notes)),
    section("File", h("p", { class: "mono" }, breakable(model.source))),
  ];
}

/** @param {GraphNode} node @param {LinkTo} linkTo @param {Child[]} actions */
export function nodePanel(node, linkTo, actions) {
  const isOp = node.step !== null;
  const place = [
    fact("Op", node.op !== node.kind && node.op),
    fact("Module", node.scope && `${node.scope}${node.module ? ` (${node.module})` : ""}`),
    fact("Within", node.owner && linkTo(node.owner)),
    fact("Step", isOp && [figure(node.step, whole), node.phase].filter(Boolean).join(", ")),
    fact("MACs", isOp && figure(node.macs, whole) + (node.owner && node.macs ? " in all its runs" : "")),
    fact("Time", node.time_us !== null && time(node.time_us)),
    fact("Source", node.source),
    fact(
      "Dump",
      node.line !== null &&
        h("span", { title: node.dump }, `${node.dump.split(/[/\\]/).at(-1)}:${node.line}`),
    ),
  ];
  return [
    h("h2", {}, node.kind, " ", node.family !== node.kind && h("small", {}, node.family)),
    h("p", { class: "subtitle" }, breakable(node.name)),
    h("div", { class: "actions" }, actions),
    facts(place),
    section("Attributes", facts(node.attributes.map((pair) => fact(...pair)))),
    section("Inputs", ...node.inputs.map((tensor) => input(tensor, linkTo)), more(node.more_inputs)),
    section("Outputs", ...node.outputs.map((tensor) => output(tensor, linkTo)), more(node.more_outputs)),
    section("As the dump has it", facts(node.raw.map((pair) => fact(...pair)))),
  ];
}

/** One figure under its label. @param {string} label @param {Child} value */
export function tile(label, value) {
  return h("div", { class: "tile" }, h("small", {}, label), h("strong", {}, value));
}

/** @param {Operand} tensor @param {LinkTo} linkTo */
function input(tensor, linkTo) {
  return card(tensor, [
    fact(tensor.operand === "data" ? "From" : `As ${tensor.operand}`, linkTo(tensor.producer)),
  ]);
}

/** @param {Output} tensor @param {LinkTo} linkTo */
function output(tensor, linkTo) {
  const { lifetime, first_step, last_step, alias_of, kept_by, readers } = tensor;
  return card(tensor, [
    fact(
      "Lifetime",
      lifetime !== null &&
        `${counted(lifetime, "step")} (${figure(first_step, whole)} to ${figure(last_step, whole)})`,
    ),
    fact("Alias of", alias_of && linkTo(alias_of)),
    fact("Kept by", lifetime !== null && !tensor.returned && kept_by && linkTo(kept_by)),
    fact("Read by", readers.length > 0 && h("div", {}, readers.map(linkTo), more(tensor.more_readers))),
    fact("Kept by", tensor.returned && "the graph's output"),
  ]);
}

/** @param {Detailed} tensor @param {Child[][]} details */
function card(tensor, details) {
  const size = tensor.bytes === null ? "size unknown" : bytes(tensor.bytes);
  const head = h("p", {}, h("span", { class: "mono" }, typeOf(tensor) || tensor.role), h("small", {}, size));
  return h(
    "div",
    { class: "card" },
    head,
    facts([fact("Name", tensor.name), ...details, ...tensor.attributes.map((pair) => fact(...pair))]),
  );
}

/** Nothing, without a value. @param {string} label @param {Child} value */
function fact(label, value) {
  const shown = typeof value === "string" ? breakable(value) : value;
  return value ? [h("dt", {}, breakable(label)), h("dd", {}, shown)] : [];
}

/** @param {Child[][]} pairs */
function facts(pairs) {
  return pairs.flat().length > 0 && h("dl", {}, ...pairs);
}

/** Nothing, without content. @param {string} title @param {...Child} content */
function section(title, ...content) {
  return content.some(Boolean) && h("section", {}, h("h3", {}, title), content);
}

/** @param {number} count */
function more(count) {
  return count > 0 && h("small", {}, `and ${whole(count)} more`);
}
