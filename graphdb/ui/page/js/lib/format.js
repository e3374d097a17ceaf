/** Numbers as people read them. */

/** @typedef {(value: number) => string} Format */

/** @type {Format} */
export const whole = (value) => value.toLocaleString("en-US");

/** `1.25 M`. @type {Format} */
export const compact = (value) => {
  if (Math.abs(value) < 100_000) return whole(value);
  const [scaled, unit] = inUnits(value, 1000, ["", "k", "M", "G", "T", "P", "E"]);
  return `${scaled.toFixed(Math.abs(scaled) < 100 ? 2 : 1)} ${unit}`;
};

/** `3.0 MiB`. @type {Format} */
export const bytes = (value) => {
  const [scaled, unit] = inUnits(value, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]);
  return `${scaled.toFixed(unit === "B" ? 0 : 1)} ${unit}`;
};

/** Of microseconds. @type {Format} */
export const time = (value) => {
  const [scaled, unit] = inUnits(value, 1000, ["µs", "ms", "s"]);
  return `${scaled.toFixed(unit === "µs" ? 1 : 2)} ${unit}`;
};

/** `1 op`, `1,200 ops`. @param {number} count @param {string} noun */
export function counted(count, noun) {
  return `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** `float32[batch, 64, ?]`. @param {import("../types.js").TensorType} tensor */
export function typeOf({ dtype, shape, dims }) {
  const symbols = dims?.length === shape?.length ? dims : null;
  const axes = shape?.map((size, axis) => size ?? symbols?.[axis] ?? "?");
  return (dtype ?? "") + (axes ? `[${axes.join(", ")}]` : "");
}

/**
 * A figure that may be unknown, or that leaves something out.
 * @param {number | null} value
 * @param {Format} format
 * @param {boolean} [isPartial]
 */
export function figure(value, format, isPartial = false) {
  return value === null ? "?" : `${isPartial ? "≥ " : ""}${format(value)}`;
}

/**
 * A model's totals, each with the count that says what it leaves out.
 * @type {{key: import("../types.js").Total, label: string, format: Format,
 *   leftOut?: "uncosted_ops" | "unsized_tensors"}[]}
 */
export const TOTALS = [
  { key: "steps", label: "Steps", format: whole },
  { key: "parameters", label: "Parameters", format: compact },
  { key: "macs", label: "MACs", format: compact, leftOut: "uncosted_ops" },
  { key: "peak_bytes", label: "Peak memory", format: bytes, leftOut: "unsized_tensors" },
];

/** @param {import("../types.js").Totals} model @param {(typeof TOTALS)[number]} total */
export function totalOf(model, { key, format, leftOut }) {
  return figure(model[key], format, Boolean(leftOut && model[leftOut]));
}

/** @param {number} value @param {number} base @param {string[]} units @returns {[number, string]} */
function inUnits(value, base, units) {
  let power = 0;
  while (power < units.length - 1 && Math.abs(value) / base ** power >= base - 0.05) power += 1;
  return [value / base ** power, units[power]];
}
