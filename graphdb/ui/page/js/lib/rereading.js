/** Noticing that a model on the screen has been ingested again, which renumbers its nodes. */

import { call } from "./api.js";

/** @import { Route } from "./route.js" */

/** @type {Map<string, string | undefined>} */
const known = new Map();

/** @param {Route} route */
export async function noteModels(route) {
  if (modelsOf(route).some((name) => !known.has(name))) await changedModels(route);
}

/** Those of a view's models that have been replaced or removed since the last look. @param {Route} route */
export async function changedModels(route) {
  const models = modelsOf(route);
  const readings = await call("readings", { models }).catch(() => null);
  if (!readings) return [];
  const changed = models.filter((name) => known.has(name) && known.get(name) !== readings[name]);
  known.clear();
  for (const name of models) known.set(name, readings[name]);
  return changed;
}

/** @param {Route} route */
function modelsOf(route) {
  return [...new Set(["model", "before", "after"].map((key) => route.text(key)))].filter(Boolean);
}
