// Draws who waits for whom. Threads are in a column on the left, and the devices and CPUs where
// chains end are in a column on the right.
// Arrows between threads that are not neighbours arc round the left, so none has to cross a box.
"use strict";

/**
 * @typedef {object} Vertex
 * @property {Box} box
 * @property {number} value
 * @property {number} hops the sum of its places in chains, weighted by value
 * @property {number} y
 * @property {Map<Vertex, Edge>} edges
 *
 * @typedef {{from: Vertex, to: Vertex, value: number, lastLine: number}} Edge
 * @typedef {[number, number]} Point
 * @typedef {[Point, Point, Point, Point]} Curve
 */

const MAX_THREADS = 12;
const MAX_EDGES = 24;
const LEAST_EDGE_SHARE = 0.01;
const GRAPH = { boxWidth: 160, boxHeight: 34, step: 72, gap: 220, arc: 76, margin: 46 };

/**
 * `[more waits]` is drawn among the threads. An arrow that skipped it would claim that one thread
 * had waited directly for another.
 * @param {Box} box
 */
function isInColumn(box) {
  return namesThread(box) || standsForHops(box);
}

/**
 * A line's value counts once for each arrow that it passes along.
 * @param {Lines} lines
 * @returns {Edge[]} the largest first
 */
function findEdges(lines) {
  /** @type {Map<string, Vertex>} */
  const byName = new Map();
  const byBox = allBoxes.map((box) => {
    if (!isInColumn(box) && !endRoles.has(box.role)) return undefined;
    const key = `${Number(namesThread(box))}${box.name}`;
    const shown = namesThread(box) ? { role: "thread", gloss: "", name: box.name } : box;
    if (!byName.has(key)) {
      byName.set(key, { box: shown, value: 0, hops: 0, y: 0, edges: new Map() });
    }
    return byName.get(key);
  });
  lines.values.forEach((value, line) => {
    let from;
    for (let at = lines.starts[line], hop = 0; at < lines.starts[line + 1]; at++) {
      const to = byBox[lines.boxes[at]];
      if (!to) continue;
      to.value += value;
      to.hops += value * hop++;
      if (from) {
        const edge = from.edges.get(to) ?? { from, to, value: 0, lastLine: -1 };
        if (edge.lastLine !== line) edge.value += value;
        edge.lastLine = line;
        from.edges.set(to, edge);
      }
      from = to;
    }
  });
  return [...byName.values()].flatMap((vertex) => [...vertex.edges.values()])
    .sort((a, b) => b.value - a.value);
}

/**
 * @param {Edge[]} edges the largest first
 * @param {number} total
 */
function chooseEdges(edges, total) {
  const threads = new Set();
  return edges.slice(0, MAX_EDGES).filter((edge, index) => {
    const added = [edge.from, edge.to].filter((end) => isInColumn(end.box) && !threads.has(end));
    const small = index >= 3 && edge.value < LEAST_EDGE_SHARE * total;
    if (small || threads.size + added.length > MAX_THREADS) return false;
    for (const end of added) threads.add(end);
    return true;
  });
}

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
    const x = down > 0 ? 30 : 110;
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
  const reach = GRAPH.arc * (rows ** 0.85 + 0.6 * Number(to < from));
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
  if (shape === "loop") return [curve[3][0] + 44, curve[0][1] - 16];
  if (shape === "straight") return [curve[0][0] + 38, (edge.from.y + edge.to.y) / 2];
  const leaving = edges.filter(({ from, to }) => from === edge.from && !isInColumn(to.box));
  const nearEnd = leaving.length > edges.filter(({ to }) => to === edge.to).length;
  const tries = shape === "arc" ? [0.5, 0.38, 0.62, 0.28, 0.72] :
    [0.15, 0.34, 0.5, 0.66, 0.85].map((t) => nearEnd ? 1 - t : t);
  const points = tries.map((t) => pointOn(curve, t));
  const free = points.find(([x, y]) =>
    taken.every((other) => Math.abs(other[0] - x) > 58 || Math.abs(other[1] - y) > 18));
  taken.push(free ?? points[0]);
  return free ?? points[0];
}

/**
 * @param {Vertex} vertex
 * @param {(name: string) => void} onPick
 */
function drawVertex({ box, y }, onPick) {
  const x = isInColumn(box) ? 0 : GRAPH.boxWidth + GRAPH.gap;
  const letters = [...(box.gloss || box.name)];
  const label = letters.length > 18 ? `${letters.slice(0, 17).join("")}…` : letters.join("");
  const element = svg("g", { class: `vertex ${box.role}`, tabindex: 0, role: "button" },
    svg("title", {}, boxLabel(box)),
    svg("rect", {
      x, y: y - GRAPH.boxHeight / 2, width: GRAPH.boxWidth, height: GRAPH.boxHeight, rx: 7,
    }),
    svg("text", { x: x + GRAPH.boxWidth / 2, y }, label));
  element.addEventListener("click", () => onPick(box.name));
  element.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    onPick(box.name);
  });
  return element;
}

/**
 * @param {Lines} lines of wake chains
 * @param {(name: string) => void} onPick
 */
function drawGraph(lines, onPick) {
  const all = findEdges(lines);
  const edges = chooseEdges(all, sum(lines.values));
  byId("who").hidden = !edges.length;
  if (!edges.length) return;
  const { vertices, height } = placeVertices(edges);
  const [arrows, labels] = [svg("g", {}), svg("g", { "aria-hidden": "true" })];
  /** @type {Point[]} */
  const taken = [];
  let left = 0;
  for (const edge of edges) {
    const width = 1.5 + 7.5 * edge.value / edges[0].value;
    const tip = 7 + width / 2;
    const curve = curveOf(edges, edge, tip);
    const heading = Math.atan2(curve[3][1] - curve[2][1], curve[3][0] - curve[2][0]);
    const amount = formatValue(edge.value);
    arrows.append(svg("g", { class: `edge ${edge.to.box.role}`, role: "img" },
      svg("title", {}, `${edge.from.box.name} → ${boxLabel(edge.to.box)}: ${amount}`),
      svg("path", { d: `M${curve[0]}C${curve.slice(1).join(" ")}`, "stroke-width": width }),
      svg("polygon", {
        points: `0,${-0.75 * tip} ${tip},0 0,${0.75 * tip}`,
        transform: `translate(${curve[3]}) rotate(${heading * 180 / Math.PI})`,
      })));
    const [labelX, labelY] = placeLabel(edges, edge, curve, taken);
    labels.append(svg("g", { class: `amount ${edge.to.box.role}` },
      svg("rect", { x: labelX - 28, y: labelY - 9, width: 56, height: 18, rx: 9 }),
      svg("text", { x: labelX, y: labelY }, amount)));
    left = Math.min(left, pointOn(curve, 0.5)[0] - GRAPH.margin);
  }
  const width = 2 * GRAPH.boxWidth + GRAPH.gap + 4 - left;
  const viewBox = `${left - 2} -16 ${width} ${height + 16}`;
  byId("graph").replaceChildren(svg("svg", { viewBox, width },
    arrows, ...vertices.map((vertex) => drawVertex(vertex, onPick)), labels));
  const omitted = all.length - edges.length;
  byId("omitted").textContent =
    omitted ? `${omitted} smaller ${omitted === 1 ? "arrow is" : "arrows are"} left out.` : "";
}
