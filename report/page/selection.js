// Works out which lines the state selects. Each part of the selection only leaves lines out.
//
// A panel shows the time that all parts but its own leave. So the figure on whatever can be picked
// is the time that is selected once it has been.
"use strict";

/** @typedef {Uint8Array | null} Mask by line: 1, or 0 if it is left out; null leaves none out */

/**
 * @param {Lines} lines
 * @param {number[]} span of bins
 * @returns {Float64Array} by line
 */
function valuesIn({ count, timeStarts, timeBins, timeValues }, span) {
  const [first, end] = span;
  const values = new Float64Array(count);
  for (let line = 0; line < count; line++) {
    for (let at = timeStarts[line]; at < timeStarts[line + 1]; at++) {
      if (timeBins[at] >= first && timeBins[at] < end) values[line] += timeValues[at];
    }
  }
  return values;
}

/** @param {Lines} lines */
function wholeValues(lines) {
  return once(`values ${lines.key}`, () => valuesIn(lines, [0, Infinity]));
}

/**
 * @param {Float64Array} values by line
 * @param {Mask[]} masks
 */
function masked(values, ...masks) {
  if (!masks.some(Boolean)) return values;
  const kept = values.slice();
  for (const mask of masks) {
    for (let line = 0; mask && line < kept.length; line++) kept[line] *= mask[line];
  }
  return kept;
}

/**
 * @param {Float64Array} values by line
 * @param {Mask} mask
 */
function totalOf(values, mask) {
  let total = 0;
  for (let line = 0; line < values.length; line++) if (!mask || mask[line]) total += values[line];
  return total;
}

/**
 * @param {Lines} lines
 * @param {(tag: (typeof allTags)[0]) => boolean} test
 */
function linesTagged(lines, test) {
  const passes = Uint8Array.from(allTags, (tag) => Number(test(tag)));
  const mask = new Uint8Array(lines.count);
  for (let line = 0; line < mask.length; line++) mask[line] = passes[lines.tags[line]];
  return mask;
}

/**
 * @param {FlameTree} tree
 * @param {FlameNode} node
 */
function linesUnder(tree, node) {
  const mask = new Uint8Array(tree.order.length);
  for (let i = node.first; i < node.end; i++) mask[tree.order[i]] = 1;
  return mask;
}

/** @param {Int32Array} depths by line, as findInLines() gives them */
function maskOf(depths) {
  const mask = new Uint8Array(depths.length);
  for (let line = 0; line < mask.length; line++) mask[line] = depths[line] ? 1 : 0;
  return mask;
}

class Selected {
  /** @param {State} chosen */
  constructor(chosen) {
    this.view = viewNamed(chosen.view);
    this.lines = linesOf(this.view, chosen.full);
    this.tree = treeOf(this.view, chosen.full, chosen.inverted);
    const inWindow = chosen.window ? valuesIn(this.lines, chosen.window) : wholeValues(this.lines);
    const [isBusy, isIdle] = once(`idle ${this.lines.key}`,
      () => [false, true].map((idle) => linesTagged(this.lines, (tag) => tag.isIdle === idle)));
    /** The lines of the view, whatever is selected. */
    this.counted = chosen.idle ? null : isBusy;
    this.viewTotal = totalOf(wholeValues(this.lines), this.counted);
    this.idleTotal = totalOf(inWindow, isIdle);

    /** By box, while there is a search. */
    this.matches = findMatches(chosen.search, allBoxes);
    this.matchDepths = this.matches && findInLines(this.tree.lists, this.matches);

    const ofCase = chosen.case < 0 ? null :
      linesTagged(this.lines, (tag) => tag.cases.includes(chosen.case));
    const ofSearch = chosen.only && this.matchDepths ? maskOf(this.matchDepths) : null;
    const ofCause = chosen.cause ?
      linesTagged(this.lines, (tag) => tag.cause === chosen.cause) : null;
    const common = masked(inWindow, this.counted, ofCase, ofSearch);
    const withCause = masked(common, ofCause);
    this.top = findZoom(this.tree, withCause, chosen.zoom);
    const ofZoom = this.top.parent && linesUnder(this.tree, this.top);
    const forGraph = masked(withCause, ofZoom);
    this.arrows = new Arrows(this.lines, forGraph);
    const ofWho = chosen.who.length ? this.arrows.linesThrough(chosen.who) : null;

    this.forCauses = masked(common, ofWho, ofZoom);
    this.forFlame = masked(withCause, ofWho);
    this.values = masked(forGraph, ofWho);
    this.total = totalOf(this.values, null);
    /** All parts but the window. */
    this.masks = [ofCase, ofSearch, ofCause, ofWho, ofZoom].filter((mask) => mask);
  }
}
