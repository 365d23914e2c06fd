// The tree behind a flame graph. Only the nodes that get drawn are ever made.
"use strict";

const BUNDLE_STEP = 100;

class FlameNode {
  /**
   * @param {Lines} lines
   * @param {FlameNode | null} parent
   * @param {number} id of its box; -1 for the root and for a bundle of narrow nodes
   * @param {number} depth how many boxes of each line lie at or above it
   */
  constructor(lines, parent, id, depth) {
    this.lines = lines;
    this.parent = parent;
    this.id = id;
    this.depth = depth;
    this.box = allBoxes[id] ?? { role: "all", gloss: "", name: "all" };
    /** @type {number[]} the lines that pass through it */
    this.members = [];
    this.value = 0;
    /** @type {FlameNode[] | null} */
    this.knownChildren = null;
  }

  /** @param {number} line */
  add(line) {
    this.members.push(line);
    this.value += this.lines.values[line];
  }

  /** Returns them with the widest first. */
  children() {
    if (this.knownChildren) return this.knownChildren;
    const { boxes, starts } = this.lines;
    /** @type {Map<number, FlameNode>} */
    const found = new Map();
    for (const line of this.members) {
      const at = starts[line] + this.depth;
      if (at >= starts[line + 1]) continue;
      let child = found.get(boxes[at]);
      if (!child) {
        child = new FlameNode(this.lines, this, boxes[at], this.depth + 1);
        found.set(boxes[at], child);
      }
      child.add(line);
    }
    this.knownChildren = [...found.values()].sort((a, b) => b.value - a.value || a.id - b.id);
    return this.knownChildren;
  }

  /**
   * Returns its children of at least this value, and then the others in one bundle that can be
   * zoomed into. A bundle always shows its widest children, or zooming would get no further.
   * @param {number} least
   */
  wideChildren(least) {
    const children = this.children();
    const shown = this.isBundle() ? BUNDLE_STEP : 0;
    const wide = children.filter((child, index) => child.value >= least || index < shown);
    if (wide.length === children.length) return wide;
    const bundle = new FlameNode(this.lines, this, -1, this.depth);
    bundle.knownChildren = children.slice(wide.length);
    bundle.value = sum(bundle.knownChildren.map((child) => child.value));
    bundle.box = { role: "narrow", gloss: "", name: `${bundle.knownChildren.length} too narrow` };
    return bundle.value >= least ? [...wide, bundle] : wide;
  }

  isBundle() {
    return this.id < 0 && this.parent !== null;
  }

  /** Returns the nodes from the root down to this one. */
  path() {
    const nodes = [];
    for (let node = /** @type {FlameNode | null} */ (this); node; node = node.parent) {
      nodes.push(node);
    }
    return nodes.reverse();
  }
}

/**
 * @param {Lines} lines
 * @param {Iterable<number>} members
 */
function makeTree(lines, members) {
  const root = new FlameNode(lines, null, -1, 0);
  for (const line of members) root.add(line);
  return root;
}

/**
 * @typedef {object} Cell a node's place, with x and width as shares of the picture's width
 * @property {FlameNode} node
 * @property {Cell | null} above
 * @property {number} row
 * @property {number} x
 * @property {number} width
 */

const MAX_CELLS = 4000;
const MAX_ROWS = 600;
const MAX_ANCESTORS = 40;

/**
 * Places `top` at full width under its ancestors, and what is wide enough beneath it, row by row.
 * @param {FlameNode} top
 * @param {number} leastShare
 * @returns {Cell[]}
 */
function placeCells(top, leastShare) {
  const path = top.path();
  path.splice(1, Math.max(0, path.length - MAX_ANCESTORS));
  /** @type {Cell[]} */
  const cells = [];
  for (const node of path) {
    cells.push({ node, above: cells[cells.length - 1] ?? null, row: cells.length, x: 0, width: 1 });
  }
  for (let next = cells.length - 1; next < cells.length; next++) {
    const above = cells[next];
    if (above.row === MAX_ROWS || (above.node !== top && above.node.isBundle())) continue;
    if (cells.length > MAX_CELLS) return placeCells(top, leastShare * 2);
    let x = above.x;
    for (const node of above.node.wideChildren(leastShare * top.value)) {
      const width = node.value / top.value;
      cells.push({ node, above, row: above.row + 1, x, width });
      x += width;
    }
  }
  return cells;
}

/**
 * Drops the last rows, where they hold only slivers: they would make a tall and empty picture.
 * @param {Cell[]} cells
 * @param {number} leastShare
 */
function withoutTails(cells, leastShare) {
  /** @type {number[]} */
  const filled = [];
  for (const { row, width } of cells) filled[row] = (filled[row] ?? 0) + width;
  return cells.filter(({ row }) => row === 0 || filled[row - 1] >= leastShare);
}
