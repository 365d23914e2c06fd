// The tree behind a flame graph. Only the nodes that get drawn are ever made.
"use strict";

class FlameNode {
  /**
   * It stands for the lines tree.order[first] up to tree.order[end].
   * @param {FlameNode | null} parent
   * @param {number} id of its box; 0 for the root
   * @param {number} first
   * @param {number} end
   */
  constructor(parent, id, first, end) {
    this.parent = parent;
    this.id = id;
    this.first = first;
    this.end = end;
    /** @type {number} how many boxes of each line lie at or above it */
    this.depth = parent ? parent.depth + 1 : 0;
    this.box = id ? allBoxes[id] : { role: "all", gloss: "", name: "all" };
    /** @type {FlameNode[] | null} */
    this.knownChildren = null;
  }

  /** Returns the nodes from the root down to this one. */
  path() {
    const nodes = [];
    for (let node = /** @type {FlameNode | null} */ (this); node; node = node.parent) {
      nodes.push(node);
    }
    return nodes.reverse();
  }

  /** Returns the boxes that lead to it, which is how the state has a zoom. */
  ids() {
    return this.path().slice(1).map((node) => node.id);
  }
}

const placesByBox = new Int32Array(allBoxes.length);

/** It knows no values, so one tree serves every window and selection. */
class FlameTree {
  /** @param {BoxLists} lists */
  constructor(lists) {
    this.lists = lists;
    this.order = new Int32Array(lists.starts.length - 1).map((_, line) => line);
    this.root = new FlameNode(null, 0, 0, this.order.length);
  }

  /**
   * The first call sorts the node's lines by their next box.
   * @param {FlameNode} node
   */
  children(node) {
    if (node.knownChildren) return node.knownChildren;
    const { boxes, starts } = this.lists;
    const lines = this.order.slice(node.first, node.end);
    const next = new Int32Array(lines.length);
    const ids = [];
    for (let i = 0; i < lines.length; i++) {
      const at = starts[lines[i]] + node.depth;
      next[i] = at < starts[lines[i] + 1] ? boxes[at] : 0;
      if (!placesByBox[next[i]]++) ids.push(next[i]);
    }
    node.knownChildren = [];
    let first = node.first;
    for (const id of ids) {
      const end = first + placesByBox[id];
      if (id) node.knownChildren.push(new FlameNode(node, id, first, end));
      placesByBox[id] = first;
      first = end;
    }
    for (let i = 0; ids.length > 1 && i < lines.length; i++) {
      this.order[placesByBox[next[i]]++] = lines[i];
    }
    for (const id of ids) placesByBox[id] = 0;
    return node.knownChildren;
  }

  /**
   * @param {FlameNode} node
   * @param {Float64Array} values by line
   */
  valueOf(node, values) {
    let total = 0;
    for (let i = node.first; i < node.end; i++) total += values[this.order[i]];
    return total;
  }

  /**
   * @param {Iterable<number>} ids of boxes, from the top
   * @returns {FlameNode | undefined}
   */
  find(ids) {
    /** @type {FlameNode | undefined} */
    let node = this.root;
    for (const id of ids) node = node && this.children(node).find((child) => child.id === id);
    return node;
  }

  /**
   * Of the nodes at which lines reach these depths, returns the one with the most of their value.
   * @param {Int32Array} depths by line; 0 leaves it out
   * @param {Float64Array} values by line
   */
  heaviestAt(depths, values) {
    const { boxes, starts } = this.lists;
    /** @type {Map<number, number>} */
    const byHash = new Map();
    let [best, most] = [-1, 0];
    depths.forEach((depth, line) => {
      if (!depth || !values[line]) return;
      let hash = 0;
      for (let at = starts[line]; at < starts[line] + depth; at++) {
        hash = (Math.imul(hash, 1000003) + boxes[at]) & 0x3fffffff;
      }
      const value = (byHash.get(hash) ?? 0) + values[line];
      byHash.set(hash, value);
      if (value > most) [best, most] = [line, value];
    });
    if (best < 0) return undefined;
    return this.find(boxes.subarray(starts[best], starts[best] + depths[best]));
  }
}
