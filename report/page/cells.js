// Places the nodes of a flame tree in rows.
"use strict";

/**
 * @typedef {object} Cell
 * @property {FlameNode} node for a bundle of narrow nodes, their parent
 * @property {Box} box
 * @property {number} value
 * @property {number} skip for a bundle: how many of the parent's children are wider
 * @property {FlameNode[] | null} bundled
 * @property {Cell | null} above
 * @property {number} row
 * @property {number} x as a share of the picture's width
 * @property {number} width
 */

const MAX_CELLS = 5000;
const MAX_ROWS = 600;
const NEAR_ANCESTORS = 2;
/** A bundle that is zoomed into shows so many, however narrow, or zooming would get no further. */
const BUNDLE_STEP = 100;

class Placer {
  /**
   * @param {FlameTree} tree
   * @param {Float64Array} values by line
   */
  constructor(tree, values) {
    this.tree = tree;
    this.values = values;
    /** @type {Map<FlameNode, {node: FlameNode, value: number}[]>} */
    this.known = new Map();
  }

  /**
   * Returns those that have any value, the widest first.
   * @param {FlameNode} parent
   * @param {number} whole its value
   */
  children(parent, whole) {
    const children = this.known.get(parent) ?? this.tree.children(parent).map((node) => {
      const hasAll = node.end - node.first === parent.end - parent.first;
      return { node, value: hasAll ? whole : this.tree.valueOf(node, this.values) };
    }).filter(({ value }) => value).sort((a, b) => b.value - a.value || a.node.id - b.node.id);
    this.known.set(parent, children);
    return children;
  }

  /**
   * @param {FlameNode} node
   * @param {number} whole its value
   * @param {number} skip
   */
  bundle(node, whole, skip) {
    const rest = this.children(node, whole).slice(skip);
    return {
      node, skip, value: sum(rest.map(({ value }) => value)), bundled: rest.map((one) => one.node),
      box: { role: "narrow", gloss: "", name: `${rest.length} too narrow` },
    };
  }

  /**
   * Of many ancestors it keeps the root, the thread and the nearest, so that `top` stays in sight.
   * @param {FlameNode} top
   * @param {number} skip
   * @returns {Cell[]}
   */
  ancestors(top, skip) {
    const path = top.path();
    const hidden = path.length - NEAR_ANCESTORS - 3;
    if (hidden > 1) path.splice(2, hidden - 1);
    /** @type {Omit<Cell, "above" | "row" | "x" | "width">[]} */
    const rows = path.map((node) =>
      ({ node, box: node.box, value: this.tree.valueOf(node, this.values), skip: 0,
        bundled: null }));
    if (hidden > 1) rows[2].box = { role: "all", gloss: "", name: `… ${hidden} more levels` };
    const whole = rows[rows.length - 1].value;
    if (skip && skip < this.children(top, whole).length) rows.push(this.bundle(top, whole, skip));
    /** @type {Cell[]} */
    const cells = [];
    rows.forEach((cell, row) =>
      cells.push({ ...cell, above: cells[row - 1] ?? null, row, x: 0, width: 1 }));
    return cells;
  }

  /**
   * Adds what is wide enough beneath the last of the cells, row by row.
   * @param {Cell[]} ancestors
   * @param {number} leastShare
   * @returns {Cell[]}
   */
  place(ancestors, leastShare) {
    const cells = [...ancestors];
    const top = cells[cells.length - 1];
    const least = leastShare * top.value;
    for (let next = cells.length - 1; next < cells.length; next++) {
      const above = cells[next];
      if (above.row === MAX_ROWS || (above !== top && above.bundled)) continue;
      if (cells.length > MAX_CELLS) return this.place(ancestors, leastShare * 1.5);
      const children = this.children(above.node, above.value);
      let [x, shown] = [above.x, above.skip];
      /** @param {Omit<Cell, "above" | "row" | "x" | "width">} cell */
      const add = ({ node, box, value, skip, bundled }) => {
        const width = value / top.value;
        cells.push({ node, box, value, skip, bundled, above, row: above.row + 1, x, width });
        x += width;
      };
      for (; shown < children.length; shown++) {
        const { node, value } = children[shown];
        if (value < least && !(above.bundled && shown < above.skip + BUNDLE_STEP)) break;
        add({ node, box: node.box, value, skip: 0, bundled: null });
      }
      const rest = shown < children.length && this.bundle(above.node, above.value, shown);
      if (rest && rest.value >= least) add(rest);
    }
    return cells;
  }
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
