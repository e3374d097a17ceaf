/** The question in a URL of the query view, and the way from a row of its answer to the graph. */

import { Latest } from "../lib/api.js";

/** @import { Route } from "../lib/route.js" */

export const PARAMETER = "param.";

const MOST_NEARBY = 40; // more nodes than these are first lit in the whole model

const matches = new Latest("matches");

/** @param {Route} route @returns {import("../types.js").Question} */
export function questionOf(route) {
  const language = route.params.has("sql") ? "sql" : "query";
  const params = [...route.params].filter(([key]) => key.startsWith(PARAMETER));
  return {
    language,
    text: route.text(language),
    saved: route.text("saved"),
    params: Object.fromEntries(params.map(([key, text]) => [key.slice(PARAMETER.length), text])),
    models: route.text("model"),
    sizes: route.sizes,
  };
}

/**
 * For each model that a row is about, the link that lights it there.
 * @param {Route} route Of the query view.
 * @param {{row: number, rows: number, version?: string}} place With `version`, a changed answer is refused.
 */
export async function linksToRow(route, { row, rows, version }) {
  const { places, more, is_cut } = await matches.get({ question: questionOf(route), version, row });
  const origin = { cut: is_cut ? 1 : null, row, rows, answer: route.with({}) };
  const links = places.map(({ model, nodes, tensors }) => {
    const lit = { nodes: nodes.join("-"), tensors: tensors.join("-"), node: nodes.at(0) };
    const whole = nodes.length > MOST_NEARBY ? 1 : null;
    return { model, href: route.to("graph", { model, ...lit, whole, ...origin }) };
  });
  return { links, more };
}
