/** All that a view shows is in the URL's fragment, as in `#/graph?model=unet&node=12`. */

/** @import { Sizes } from "../types.js" */
/** @typedef {Record<string, string | number | string[] | null | undefined>} Changes */

export class Route {
  /** @param {string} [hash] */
  constructor(hash = location.hash) {
    const [, view = "", search = ""] = /^#\/(\w*)\??(.*)$/s.exec(hash) ?? [];
    this.view = view || "models";
    this.params = new URLSearchParams(search);
  }

  /** @param {string} key */
  text(key) {
    return this.params.get(key) ?? "";
  }

  /** @param {string} key */
  number(key) {
    return this.numbers(key).at(0) ?? null;
  }

  /** @param {string} key */
  numbers(key) {
    return (this.text(key).match(/\d+/g) ?? []).map(Number);
  }

  /** `sizes=batch=8&sizes=image=1,3,224,224,`: a shape has a comma. @returns {Sizes} */
  get sizes() {
    const entries = this.params.getAll("sizes").map((entry) => {
      const [, name, value = ""] = /^(.*)=(.*)$/s.exec(entry) ?? [entry, entry];
      return [name, value.includes(",") ? value.split(",").filter(Boolean).map(Number) : Number(value)];
    });
    return Object.fromEntries(entries);
  }

  /** Whether the user is still here. */
  get isCurrent() {
    return this.with({}) === new Route().with({});
  }

  /** What every view of one model is about. */
  get subject() {
    return { model: this.text("model"), sizes: this.sizes };
  }

  /** The link to this view with some parameters changed. An empty one is left out. @param {Changes} changes */
  with(changes) {
    const params = new URLSearchParams(this.params);
    for (const [key, value] of Object.entries(changes)) {
      params.delete(key);
      for (const item of [value ?? ""].flat()) if (item !== "") params.append(key, String(item));
    }
    return `#/${this.view}${params.size ? "?" : ""}${params}`;
  }

  /** The link to a view of the same model at the same sizes. @param {string} view @param {Changes} [changes] */
  to(view, changes = {}) {
    return link(view, { model: this.text("model"), sizes: this.params.getAll("sizes"), ...changes });
  }
}

/** @param {string} view @param {Changes} [params] */
export function link(view, params = {}) {
  return new Route(`#/${view}`).with(params);
}

/** @param {string} href */
export function go(href) {
  location.hash = href;
}

/** Change some parameters of the current view. @param {Changes} changes */
export function change(changes) {
  go(new Route().with(changes));
}

/** As `change`, for what is too slight to be a step of Back. @param {Changes} changes */
export function adjust(changes) {
  location.replace(new Route().with(changes));
}
