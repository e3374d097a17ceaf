/** A field in which to choose a model by typing a part of its name. */

import { Latest } from "../lib/api.js";
import { whole } from "../lib/format.js";
import { searchField } from "./suggestions.js";

/**
 * @param {string} label
 * @param {(model: string) => unknown} choose
 * @param {{takesGlobs?: boolean}} [options] With globs, any text stays in the field, and none means all.
 */
export function modelPicker(label, choose, { takesGlobs = false } = {}) {
  const models = new Latest("models");
  let chosen = "";

  /** @param {string} name */
  function accept(name) {
    input.value = chosen = name;
    input.blur();
    choose(name);
  }

  const placeholder = takesGlobs ? "All models" : "Choose a model";
  const { element, input } = searchField(
    { class: "model", "aria-label": label, placeholder },
    async (search) => {
      const { rows, paging } = await models.get({ search });
      const items = rows.map(({ name, format }) => ({
        label: name,
        detail: format,
        accept: () => accept(name),
      }));
      if (takesGlobs && (search === "" || /[*?[]/.test(search))) {
        items.unshift({
          label: search || placeholder,
          detail: whole(paging.total),
          accept: () => accept(search),
        });
      }
      const more = paging.total - rows.length;
      return [
        items,
        more ? `and ${whole(more)} more: type a part of the name` : items.length ? "" : "No such model",
      ];
    },
  );
  input.addEventListener("blur", () => {
    if (!takesGlobs) input.value = chosen;
  });

  return {
    element,
    input,
    /** @param {string} name */
    set(name) {
      input.value = chosen = name;
    },
  };
}
