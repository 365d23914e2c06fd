// Draws who waits for whom. Picking a box or an arrow selects the chains that pass through it.
"use strict";

const MAX_EDGES_OF_A_KIND = 10;
const LEAST_EDGE_SHARE = 0.01;
const MAX_LETTERS = 24;

/**
 * Arrows between threads have room of their own, so that those to the ends cannot crowd them out.
 * @param {Arrows} arrows
 * @returns {Edge[]} the largest first
 */
function chooseEdges(arrows) {
  const vertices = new Map(arrows.vertices.map((flow) =>
    [flow.ends[0], { ...flow, box: arrows.boxOf(flow.ends[0]), y: 0 }]));
  const counts = [0, 0];
  return arrows.edges.flatMap((flow) => {
    const [from, to] = flow.ends.map((end) => /** @type {Vertex} */ (vertices.get(end)));
    const rank = counts[Number(isInColumn(to.box))]++;
    const isLarge = rank < 2 || flow.value >= LEAST_EDGE_SHARE * arrows.edges[0].value;
    return (isLarge && rank < MAX_EDGES_OF_A_KIND) || isPicked(flow) ? { ...flow, from, to } : [];
  });
}

/** @param {Flow} flow */
function isPicked(flow) {
  return `${flow.ends}` === `${state.who}`;
}

/**
 * @param {SVGElement} element
 * @param {Flow} flow
 * @param {Set<string>} carrying the ends of the flows that selected lines pass
 */
function pickFlow(element, flow, carrying) {
  element.classList.toggle("unselected", !carrying.has(`${flow.ends}`));
  return pickable(element, `flow-${flow.ends.join("-")}`, isPicked(flow),
    () => change({ who: isPicked(flow) ? [] : flow.ends }));
}

/** @param {Vertex} vertex */
function drawVertex({ box, y, value }) {
  const [x, width] =
    isInColumn(box) ? [0, GRAPH.boxWidth] : [GRAPH.boxWidth + GRAPH.gap, GRAPH.endWidth];
  const letters = [...box.gloss || (isInColumn(box) ? box.name : box.name.slice(1, -1))];
  if (letters.length > MAX_LETTERS) letters.splice(10, letters.length - MAX_LETTERS + 1, "…");
  return svg("g", { class: `vertex ${box.role}` },
    svg("title", {}, `${boxLabel(box)}: ${formatValue(value)}`),
    svg("rect", { x, y: y - GRAPH.boxHeight / 2, width, height: GRAPH.boxHeight, rx: 7 }),
    svg("text", { class: "name", x: x + width / 2, y: y - 8 }, letters.join("")),
    svg("text", { x: x + width / 2, y: y + 10 }, formatValue(value)));
}

/**
 * @param {Edge[]} edges
 * @param {Edge} edge
 * @param {Point[]} taken by labels
 */
function drawEdge(edges, edge, taken) {
  const width = 1.5 + 7.5 * edge.value / edges[0].value;
  const tip = 7 + width / 2;
  const curve = curveOf(edges, edge, tip);
  const heading = Math.atan2(curve[3][1] - curve[2][1], curve[3][0] - curve[2][0]);
  const d = `M${curve[0]}C${curve.slice(1).join(" ")}`;
  const [x, y] = placeLabel(edges, edge, curve, taken);
  const title = `${edge.from.box.name} → ${boxLabel(edge.to.box)}: ${formatValue(edge.value)}`;
  return {
    left: pointOn(curve, 0.5)[0] - GRAPH.margin,
    arrow: svg("g", { class: `edge ${edge.to.box.role}` }, svg("title", {}, title),
      svg("path", { class: "reach", d }), svg("path", { d, "stroke-width": width }),
      svg("polygon", {
        points: `0,${-0.75 * tip} ${tip},0 0,${0.75 * tip}`,
        transform: `translate(${curve[3]}) rotate(${heading * 180 / Math.PI})`,
      })),
    label: svg("g", { class: `amount ${edge.to.box.role}` }, svg("title", {}, title),
      svg("rect", { x: x - 31, y: y - 10, width: 62, height: 20, rx: 10 }),
      svg("text", { x, y }, formatValue(edge.value))),
  };
}

/** @param {Selected} selected */
function drawGraph({ arrows, values }) {
  const edges = chooseEdges(arrows);
  byId("who").hidden = !edges.length;
  if (!edges.length) return;
  const flows = state.who.length ? arrows.add(values) : [...arrows.vertices, ...arrows.edges];
  const carrying = new Set(flows.map((flow) => `${flow.ends}`));
  const { vertices, height } = placeVertices(edges);
  /** @type {Point[]} */
  const taken = [];
  const drawn = edges.map((edge) => {
    const parts = drawEdge(edges, edge, taken);
    pickFlow(parts.label, edge, carrying);
    parts.arrow.classList.toggle("unselected", !carrying.has(`${edge.ends}`));
    parts.arrow.addEventListener("click", () => parts.label.dispatchEvent(new Event("click")));
    return parts;
  });
  const left = Math.min(0, ...drawn.map((parts) => parts.left)) - 4;
  const width = GRAPH.boxWidth + GRAPH.gap + GRAPH.endWidth + 4 - left;
  byId("graph").replaceChildren(svg("svg", { viewBox: `${left} -16 ${width} ${height + 8}`, width },
    ...drawn.map((parts) => parts.arrow),
    ...vertices.map((vertex) => pickFlow(drawVertex(vertex), vertex, carrying)),
    ...drawn.map((parts) => parts.label)));
  const omitted = arrows.edges.length - edges.length;
  byId("omitted").textContent =
    omitted ? `Left out: ${formatCount(omitted, "smaller arrow")}.` : "";
}
