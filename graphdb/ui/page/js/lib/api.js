/** Asking the server. */

/** @import { Calls } from "../types.js" */

/** A failure in the server's own words, with the place in a query if it has one. */
export class Refusal extends Error {
  /** @param {{message: string, line?: number | null, column?: number | null}} body */
  constructor({ message, line = null, column = null }) {
    super(message);
    this.line = line;
    this.column = column;
  }
}

/** The last commit that the page has heard of. No answer is reused across two. */
export const database = { version: "" };

/**
 * @template {keyof Calls} Name
 * @param {Name} name
 * @param {object} [args]
 * @param {AbortSignal} [signal] Aborting also stops the work on the server.
 * @returns {Promise<Calls[Name]>}
 */
export async function call(name, args = {}, signal) {
  const request = { method: "POST", body: JSON.stringify(args), signal };
  const response = await fetch(`api/${name}`, request).catch((error) => {
    if (isAborted(error)) throw error;
    throw new Refusal({ message: "The explorer has stopped. Run `graphdb ui` again, and open its new URL." });
  });
  if (response.ok) return response.json();
  const isJson = response.headers.get("content-type") === "application/json";
  throw new Refusal(isJson ? await response.json() : { message: await response.text() });
}

/** @param {unknown} error */
export function isAborted(error) {
  return error instanceof DOMException && error.name === "AbortError";
}

/**
 * One call, of which only the latest answer matters. The same question gives the same promise.
 * @template {keyof Calls} Name
 */
export class Latest {
  #name;
  /** @type {{key: string, answer: Promise<Calls[Name]>, controller: AbortController} | null} */
  #last = null;

  /** @param {Name} name */
  constructor(name) {
    this.#name = name;
  }

  /** @param {object} [args] */
  get(args = {}) {
    const key = JSON.stringify([database.version, args]);
    if (this.#last?.key !== key) {
      this.cancel();
      const controller = new AbortController();
      this.#last = { key, controller, answer: call(this.#name, args, controller.signal) };
    }
    return this.#last.answer;
  }

  /** Abort the call if it is under way, and forget its answer. */
  cancel() {
    this.#last?.controller.abort();
    this.#last = null;
  }
}
