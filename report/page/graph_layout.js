// Lays out who waits for whom. Threads are in a column on the left, and the devices and CPUs where
// chains end are in a column on the right.
// Arrows between threads that are not neighbours arc round the left, so none has to cross a box.
"use strict";

/**
 * @typedef {Flow & {box: Box, y: number}} Vertex
 * @typedef {Flow & {from: Vertex, to: Vertex}} Edge
 * @typedef {[number, number]} Point
 * @typedef {[Point, Point, Point, Point]} Curve
 */

const GRAPH =
  { boxWidth: 190, endWidth: 112, boxHeight: 42, step: 80, gap: 160, arc: 46, margin: 34 };

/**
 * Threads go in the order in which chains pass through them, except that each is followed by the
 * thread that it shares its largest arrow with.
 * @param {Vertex[]} threads
 * @param {Edge[]} edges the largest first
 */
function orderThreads(threads, edges) {
  const left = new Set(threads.sort((a, b) => a.hops / a.value - b.hops / b.value));
  /** @type {Vertex[]} */
  const order = [];
  while (left.size) {
    const last = order[order.length - 1];
    const partners = edges.flatMap(({ from, to }) => from === last ? to : to === last ? from : []);
    const next = partners.find((partner) => left.has(partner)) ?? [...left][0];
    order.push(next);
    left.delete(next);
  }
  return order;
}

/**
 * Each end of a chain is placed near the threads that have arrows to it.
 * @param {Edge[]} edges
 */
function placeVertices(edges) {
  const vertices = [...new Set(edges.flatMap((edge) => [edge.from, edge.to]))];
  const threads = orderThreads(vertices.filter((vertex) => isInColumn(vertex.box)), edges);
  const ends = vertices.filter((vertex) => !isInColumn(vertex.box));
  const height = GRAPH.step * Math.max(threads.length, ends.length);
  /** @param {Vertex[]} column */
  const spread = (column) => column.forEach((vertex, row) => {
    vertex.y = height * (row + 0.5) / column.length;
  });
  spread(threads);
  for (const end of ends) {
    const into = edges.filter((edge) => edge.to === end);
    end.y = sum(into.map((edge) => edge.from.y * edge.value)) / sum(into.map((edge) => edge.value));
  }
  spread(ends.sort((a, b) => a.y - b.y));
  return { vertices, height };
}

/**
 * Neighbours are joined by a straight arrow, unless a loop takes up the gap between them.
 * @param {Edge[]} edges
 * @param {Edge} edge
 * @returns {"end" | "loop" | "straight" | "arc"}
 */
function shapeOf(edges, { from, to }) {
  if (!isInColumn(to.box)) return "end";
  if (from === to) return "loop";
  const [upper, lower] = from.y < to.y ? [from, to] : [to, from];
  const blocked = edges.some((other) => (other.from === lower && other.to === lower) ||
    [other.from, other.to].some(({ box, y }) => isInColumn(box) && y > upper.y && y < lower.y));
  return blocked ? "arc" : "straight";
}

/**
 * Each arrow gets a place of its own on the side of a box, in the order that crosses least.
 * @param {Edge[]} edges
 * @param {Edge} edge
 * @param {boolean} leaving
 */
function portOf(edges, edge, leaving) {
  const vertex = leaving ? edge.from : edge.to;
  const shape = shapeOf(edges, edge);
  /** @type {(other: Edge, out: boolean) => number} */
  const rank = (other, out) => {
    const away = (out ? other.to : other.from).y - vertex.y;
    if (shape === "end") return away;
    return 1 / (away + Math.sign(away) * Number(other.to.y < other.from.y));
  };
  const ranks = edges
    .filter((other) => [other.from, other.to].includes(vertex) && shapeOf(edges, other) === shape)
    .map((other) => rank(other, other.from === vertex));
  const place = ranks.filter((other) => other < rank(edge, leaving)).length;
  return vertex.y + GRAPH.boxHeight * ((place + 0.5) / ranks.length - 0.5);
}

/**
 * Threads lie from x = 0 to the right, so arcs reach into negative x.
 * @param {Edge[]} edges
 * @param {Edge} edge
 * @param {number} tip room for the arrowhead
 * @returns {Curve}
 */
function curveOf(edges, edge, tip) {
  const shape = shapeOf(edges, edge);
  if (shape === "straight") {
    const down = Math.sign(edge.to.y - edge.from.y);
    const x = down > 0 ? 16 : 112;
    const start = edge.from.y + down * GRAPH.boxHeight / 2;
    const end = edge.to.y - down * (GRAPH.boxHeight / 2 + tip);
    return [[x, start], [x, start], [x, start], [x, end]];
  }
  if (shape === "loop") {
    const top = edge.from.y - GRAPH.boxHeight / 2;
    return [[30, top], [30, top - 36], [80, top - 36], [80, top - tip]];
  }
  const [from, to] = [portOf(edges, edge, true), portOf(edges, edge, false)];
  if (shape === "end") {
    const [left, middle] = [GRAPH.boxWidth, GRAPH.boxWidth + GRAPH.gap / 2];
    return [[left, from], [middle, from], [middle, to], [left + GRAPH.gap - tip, to]];
  }
  const rows = Math.abs(edge.to.y - edge.from.y) / GRAPH.step;
  const reach = GRAPH.arc * (rows ** 0.7 + 0.7 * Number(to < from));
  return [[0, from], [-reach, from], [-reach, to], [-tip, to]];
}

/**
 * @param {Curve} curve
 * @param {number} t
 * @returns {Point}
 */
function pointOn(curve, t) {
  const weights = [(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t * t * (1 - t), t ** 3];
  const [x, y] = [0, 1].map((axis) => sum(curve.map((point, i) => point[axis] * weights[i])));
  return [x, y];
}

/**
 * A label goes toward the end of its arrow that it shares with fewer other arrows.
 * @param {Edge[]} edges
 * @param {Edge} edge
 * @param {Curve} curve
 * @param {Point[]} taken by other labels; this one's place is added
 * @returns {Point}
 */
function placeLabel(edges, edge, curve, taken) {
  const shape = shapeOf(edges, edge);
  if (shape === "loop") return [curve[3][0] + 48, curve[0][1] - 16];
  if (shape === "straight") return [curve[0][0] + 42, (edge.from.y + edge.to.y) / 2];
  const leaving = edges.filter(({ from, to }) => from === edge.from && !isInColumn(to.box));
  const nearEnd = leaving.length > edges.filter(({ to }) => to === edge.to).length;
  const tries = shape === "arc" ? [0.5, 0.38, 0.62, 0.28, 0.72] :
    [0.15, 0.34, 0.5, 0.66, 0.85].map((t) => nearEnd ? 1 - t : t);
  const points = tries.map((t) => pointOn(curve, t));
  const free = points.find(([x, y]) =>
    taken.every((other) => Math.abs(other[0] - x) > 64 || Math.abs(other[1] - y) > 20));
  taken.push(free ?? points[0]);
  return free ?? points[0];
}
