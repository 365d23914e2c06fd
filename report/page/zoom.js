// Finds a zoom again in a tree that it was not made in: of another view, detail or direction.
"use strict";

/** By box: a number that it shares with the boxes that stand for the same in other trees. */
function findLikeBoxes() {
  /** @type {Map<string, number>} */
  const byName = new Map();
  return Int32Array.from(allBoxes, (box, id) => {
    const key = `${namesThread(box) ? 0 : box.role === "wake" ? 1 : 2}${box.name}`;
    if (!byName.has(key)) byName.set(key, id);
    return byName.get(key) ?? id;
  });
}

/**
 * Finds the lines that begin as the path does and have the most of its other boxes, in order.
 * @param {BoxLists} lists
 * @param {Float64Array} values
 * @param {number[]} path of like boxes
 * @returns {Int32Array} by line: the depth of the last of those boxes, or 0
 */
function followLoosely({ boxes, starts }, values, path) {
  const like = once("like boxes", findLikeBoxes);
  const isInPath = new Uint8Array(allBoxes.length);
  for (const id of path) isInPath[id] = 1;
  const [depths, scores] = [new Int32Array(values.length), new Int32Array(values.length)];
  let best = 0;
  for (let line = 0; line < values.length; line++) {
    if (!values[line] || like[boxes[starts[line]]] !== path[0]) continue;
    for (let at = starts[line], next = 0; at < starts[line + 1] && next < path.length; at++) {
      const place = isInPath[like[boxes[at]]] ? path.indexOf(like[boxes[at]], next) : -1;
      if (place < 0) continue;
      next = place + 1;
      scores[line]++;
      depths[line] = at + 1 - starts[line];
    }
    best = Math.max(best, scores[line]);
  }
  return depths.map((depth, line) => scores[line] === best ? depth : 0);
}

/**
 * @param {FlameTree} tree
 * @param {Float64Array} values by line
 * @param {number[]} zoom
 * @returns {FlameNode} the root if the tree has nothing like it
 */
function findZoom(tree, values, zoom) {
  const exact = tree.find(zoom);
  if (exact) return exact;
  const like = once("like boxes", findLikeBoxes);
  const path = zoom.map((id) => like[id]);
  const isLast = Uint8Array.from(like, (id) => Number(id === path[path.length - 1]));
  return tree.heaviestAt(followLoosely(tree.lists, values, path), values) ??
    tree.heaviestAt(findInLines(tree.lists, isLast), values) ?? tree.root;
}
