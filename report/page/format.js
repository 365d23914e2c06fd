// Puts boxes and numbers into words, for the page and for the SVG.
"use strict";

/** @param {{gloss: string, name: string}} box */
function boxLabel(box) {
  return box.gloss ? `${box.gloss} ${box.name}` : box.name;
}

/** @param {number} ns */
function formatDuration(ns) {
  /** @type {[number, string][]} */
  const units = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"]];
  const [size, unit] = units.find(([least]) => ns >= least * 0.9995) ?? [1, "ns"];
  const amount = ns / size;
  const digits = size === 1 || amount >= 99.95 ? 0 : amount >= 9.995 ? 1 : 2;
  return `${amount.toFixed(digits)} ${unit}`;
}

/**
 * @param {number} value
 * @param {number} unitNs 0 if the value is not known to be a time
 */
function formatIn(value, unitNs) {
  if (unitNs) return formatDuration(value * unitNs);
  if (value < 1) return `${Number(value.toPrecision(3))}`;
  return `${Number(value.toFixed(2))}`.replace(/\B(?=(\d{3})+(\.|$))/g, ",");
}

/**
 * @param {number} part
 * @param {number} whole
 */
function formatShare(part, whole) {
  const percent = whole ? 100 * part / whole : 0;
  return percent > 0 && percent < 0.05 ? "<0.1%" : `${percent.toFixed(1)}%`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
function formatCount(count, noun) {
  return `${formatIn(count, 0)} ${noun}${count === 1 ? "" : "s"}`;
}
