// Adds up who waits for whom. A vertex is a thread, `[more waits]`, or the way that a chain ends.
"use strict";

const MAX_THREADS = 8;
/** The vertex that stands for all the threads that get none of their own. */
const OTHER_THREADS = 0;

/**
 * `[more waits]` is drawn among the threads. An arrow that skipped it would claim that one thread
 * had waited directly for another.
 * @param {Box} box
 */
function isInColumn(box) {
  return namesThread(box) || standsForHops(box);
}

/**
 * @param {Lines} lines
 * @returns {BoxLists} the vertices that each line passes
 */
function routesOf(lines) {
  return once(`routes ${lines.key}`, () => {
    const { boxes, starts } = lines.chains;
    const vertexOf = threadOfBox.map((thread, id) =>
      thread || (endsChain[id] || standsForHops(allBoxes[id]) ? id : 0));
    const routes = reshape(lines.chains, (line, to, size) => {
      for (let at = starts[line]; at < starts[line + 1]; at++) {
        if (vertexOf[boxes[at]]) to[size++] = vertexOf[boxes[at]];
      }
      return size;
    });
    return { starts: routes.starts, boxes: routes.boxes.slice(0, routes.starts[lines.count]) };
  });
}

/**
 * @typedef {object} Flow
 * @property {number[]} ends a vertex, or the two of an arrow
 * @property {number} value of the lines that pass it, each counted once
 * @property {number} hops the sum of its first places in those lines, weighted by value
 */

/**
 * @param {BoxLists} routes
 * @param {Float64Array} values by line
 * @returns {number[]} all vertices that have any, the largest first
 */
function rankVertices({ boxes, starts }, values) {
  const sums = new Float64Array(allBoxes.length);
  const lastLines = new Int32Array(allBoxes.length).fill(-1);
  for (let line = 0; line < values.length; line++) {
    for (let at = starts[line]; values[line] && at < starts[line + 1]; at++) {
      if (lastLines[boxes[at]] !== line) sums[boxes[at]] += values[line];
      lastLines[boxes[at]] = line;
    }
  }
  return [...sums.keys()].filter((id) => sums[id]).sort((a, b) => sums[b] - sums[a]);
}

class Arrows {
  /**
   * @param {Lines} lines
   * @param {Float64Array} values by line
   */
  constructor(lines, values) {
    this.routes = routesOf(lines);
    const ranked = rankVertices(this.routes, values);
    const threads = ranked.filter((id) => threadOfBox[id]);
    const others = new Set(threads.length > MAX_THREADS ? threads.slice(MAX_THREADS - 1) : []);
    this.otherCount = others.size;
    /** The vertices that are drawn; and by box, the place here of the one that stands for it. */
    this.shown = [OTHER_THREADS, ...ranked.filter((id) => !others.has(id))];
    this.places = new Uint8Array(allBoxes.length);
    this.shown.forEach((id, place) => {
      this.places[id] = place;
    });
    const flows = this.add(values);
    this.vertices = flows.filter(({ ends }) => ends.length === 1);
    this.edges = flows.filter(({ ends }) => ends.length === 2);
  }

  /**
   * @param {Float64Array} values by line
   * @returns {Flow[]} of vertices and of arrows, the largest first
   */
  add(values) {
    const { routes: { boxes, starts }, places, shown } = this;
    // A table has a row for the arrows from each vertex, and a last row for the vertices.
    const size = shown.length;
    const [sums, hops] = [0, 1].map(() => new Float64Array(size * (size + 1)));
    const lastLines = new Int32Array(sums.length).fill(-1);
    /** @type {(cell: number, line: number, hop: number) => void} */
    const count = (cell, line, hop) => {
      if (lastLines[cell] === line) return;
      lastLines[cell] = line;
      sums[cell] += values[line];
      hops[cell] += values[line] * hop;
    };
    for (let line = 0; line < values.length; line++) {
      for (let at = starts[line]; values[line] && at < starts[line + 1]; at++) {
        count(size * size + places[boxes[at]], line, at - starts[line]);
        if (at > starts[line]) count(size * places[boxes[at - 1]] + places[boxes[at]], line, 0);
      }
    }
    return [...sums.keys()].filter((cell) => sums[cell]).map((cell) => {
      const from = shown.slice(Math.floor(cell / size), Math.floor(cell / size) + 1);
      return { ends: [...from, shown[cell % size]], value: sums[cell], hops: hops[cell] };
    }).sort((a, b) => b.value - a.value);
  }

  /**
   * @param {number[]} who a vertex, or the two of an arrow
   * @returns {Uint8Array} by line: whether it passes there
   */
  linesThrough(who) {
    const { boxes, starts } = this.routes;
    /** @type {(at: number, end: number) => boolean} */
    const is = (at, end) => end === OTHER_THREADS ?
      !this.places[boxes[at]] && threadOfBox[boxes[at]] > 0 : boxes[at] === end;
    const mask = new Uint8Array(starts.length - 1);
    for (let line = 0; line < mask.length; line++) {
      for (let at = starts[line]; !mask[line] && at + who.length <= starts[line + 1]; at++) {
        if (is(at, who[0]) && (who.length === 1 || is(at + 1, who[1]))) mask[line] = 1;
      }
    }
    return mask;
  }

  /**
   * @param {number} vertex
   * @returns {Box}
   */
  boxOf(vertex) {
    if (vertex !== OTHER_THREADS) return allBoxes[vertex];
    return { role: "thread", gloss: "", name: `${this.otherCount} other threads` };
  }
}
