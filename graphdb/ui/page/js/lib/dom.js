/** Making elements. A string only ever becomes a text node, so a name from a dump stays text. */

/**
 * @typedef {Node | string | false | null | undefined} Child
 * @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => void)>} Attributes
 */

// Control characters, and the marks that reorder the text around them.
const UNPRINTABLE = /(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

/**
 * An HTML element. An attribute that is a function, such as `onclick`, becomes a listener.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {...(Child | Child[])} children
 */
export function h(tag, attributes = {}, ...children) {
  return fill(withAttributes(document.createElement(tag), attributes), ...children);
}

/**
 * As `h`, for SVG.
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {...(Child | Child[])} children
 */
export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return fill(withAttributes(element, attributes), ...children);
}

/**
 * Replace an element's children.
 * @template {Element} E
 * @param {E} element
 * @param {...(Child | Child[])} children
 */
export function fill(element, ...children) {
  const present = children.flat().filter((child) => typeof child === "string" || child instanceof Node);
  element.replaceChildren(...present.map((child) => (typeof child === "string" ? printable(child) : child)));
  return element;
}

/**
 * Set a style that comes from data. The content security policy allows no `style` attribute.
 * @template {HTMLElement | SVGElement} E
 * @param {E} element
 * @param {Record<string, string>} styles
 */
export function styled(element, styles) {
  for (const [name, value] of Object.entries(styles)) element.style.setProperty(name, value);
  return element;
}

/** A long name, which may wrap after each of its parts. @param {string | null} name */
export function breakable(name) {
  const parts = name?.split(/(?<=[/.])(?=\D)/) ?? [];
  return h(
    "span",
    {},
    parts.flatMap((part) => [part, h("wbr")]),
  );
}

/** @param {string} name @param {string} type @param {string} content */
export function download(name, type, content) {
  const url = URL.createObjectURL(new Blob([content], { type }));
  h("a", { href: url, download: name }).click();
  URL.revokeObjectURL(url);
}

/** Whether a key would write into a field. @param {KeyboardEvent} event */
export function isTyping(event) {
  return event.target instanceof Element && event.target.matches("input, textarea, select");
}

/** @template {Element} E @param {E} element @param {Attributes} attributes */
function withAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, String(value));
  }
  return element;
}

/** @param {string} text */
function printable(text) {
  return text.replace(UNPRINTABLE, "\ufffd");
}
