// What a search finds, on the page and in the SVG.
"use strict";

/**
 * Finds the boxes whose label holds the text. If there are none, it is a regular expression for
 * the label or the bare name. Case is ignored, and so are spaces around the text.
 * @param {string} search
 * @param {{gloss: string, name: string}[]} boxes
 * @returns {Uint8Array | null} by box; null if there is no search
 */
function findMatches(search, boxes) {
  const text = search.trim();
  if (!text) return null;
  const holds = Uint8Array.from(boxes, (box) =>
    Number(boxLabel(box).toLowerCase().includes(text.toLowerCase())));
  // As a pattern, a label such as `[irq:block]` would match nearly everything.
  if (holds.includes(1) || /\[[^\]-]{3,}\]$/.test(text)) return holds;
  try {
    const pattern = new RegExp(text, "i");
    return Uint8Array.from(boxes, (box) =>
      Number(pattern.test(box.name) || pattern.test(boxLabel(box))));
  } catch (error) {
    if (error instanceof SyntaxError) return holds;
    throw error;
  }
}
