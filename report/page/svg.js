// The script of an SVG flame graph: zoom, search, and a width that follows the window.
// It draws the boxes anew from the data that report/picture/svg.c leaves in the picture.
"use strict";

/**
 * @typedef {object} SvgData
 * @property {number} unit_ns
 * @property {{top: number, row: number, margin: number, padding: number, letter: number}} sizes
 * @property {[role: string, gloss: string, name: string, isLeftOut: boolean][]} boxes
 * @property {number[]} cells for each, row by row: its box, the cell above it, and its value
 *
 * @typedef {object} SvgNode
 * @property {number} box
 * @property {number} value
 * @property {SvgNode | undefined} parent
 * @property {SvgNode[]} children the widest first
 * @property {number} matched how much of its value has a match at or beneath it
 */

class SvgGraph {
  /** @param {SvgData} data */
  constructor(data) {
    this.data = data;
    this.boxes = data.boxes.map(([, gloss, name]) => ({ gloss, name }));
    this.labels = this.boxes.map(boxLabel);
    /** @type {SvgNode[]} */
    this.nodes = [];
    for (let at = 0; at < data.cells.length; at += 3) {
      const parent = this.nodes[data.cells[at + 1]];
      const node =
        { box: data.cells[at], value: data.cells[at + 2], parent, children: [], matched: 0 };
      parent?.children.push(node);
      this.nodes.push(node);
    }
    this.top = this.nodes[0];
    /** @type {Uint8Array | null} by box */
    this.matches = null;
  }

  /** @param {string} text */
  search(text) {
    const matches = findMatches(text, this.boxes)?.fill(0, 0, 1) ?? null; // not the root
    for (const node of this.nodes) node.matched = 0;
    for (const node of [...this.nodes].reverse()) {
      if (matches?.[node.box]) node.matched = node.value;
      if (node.parent) node.parent.matched += node.matched;
    }
    this.matches = matches;
    const { matched, value } = this.nodes[0];
    const mayBeMore = this.data.boxes.some((box, id) => box[3] && matches?.[id]) && matched < value;
    const share = `${formatIn(matched, this.data.unit_ns)} (${formatShare(matched, value)})`;
    byId("matched").textContent = !matches ? "" : !matched && !mayBeMore ? "no match" :
      `matched: ${mayBeMore ? "at least " : ""}${share}`;
    this.draw();
  }

  /**
   * @param {SvgNode} node
   * @param {number} x
   * @param {number} row
   * @param {number} width
   * @param {boolean} hidesMatch
   */
  drawNode(node, x, row, width, hidesMatch) {
    const { top, row: height, padding, letter } = this.data.sizes;
    const value = formatIn(node.value, this.data.unit_ns);
    const y = top + row * height;
    const mark = this.matches?.[node.box] ? "match" : hidesMatch ? "over-match" : "";
    const element = svg("g", { class: `${this.data.boxes[node.box][0]} ${mark}` },
      svg("title", {},
        `${this.labels[node.box]} (${value}, ${formatShare(node.value, this.nodes[0].value)})`),
      svg("rect", { x, y, width: width > 3 ? width - 1 : width, height: height - 1, rx: 2 }));
    const letters = [...this.labels[node.box]];
    const room = Math.floor((width - 2 * padding) / letter);
    if (letters.length > room) letters.splice(room - 1, Infinity, "…");
    if (room >= 3) element.append(svg("text", { x: x + padding, y: y + 13 }, letters.join("")));
    const isNews = node.value < 0.99 * (node.parent?.value ?? Infinity) || !node.children.length;
    if (isNews && room > letters.length + value.length + 1) {
      element.append(svg("text", { x: x + width - 1 - padding, y: y + 13, "text-anchor": "end" },
        value));
    }
    element.addEventListener("click", () => this.zoom(node));
    return element;
  }

  draw() {
    const { top, row: height, margin } = this.data.sizes;
    const width =
      Math.max(document.documentElement.getBoundingClientRect().width - 2 * margin, 100);
    const scale = width / this.top.value;
    /** @type {SvgNode[]} */
    const above = [];
    for (let node = this.top.parent; node; node = node.parent) above.unshift(node);
    const drawn = above.map((node, row) => this.drawNode(node, margin, row, width, false));
    for (const element of drawn) element.classList.add("ancestor");
    const placed = [{ node: this.top, x: margin, row: above.length }];
    for (const { node, x, row } of placed) {
      let [left, hidesMatch] = [x, false];
      for (const child of node.children) {
        if (child.value * scale >= 1) placed.push({ node: child, x: left, row: row + 1 });
        else hidesMatch = hidesMatch || child.matched > 0;
        left += child.value * scale;
      }
      drawn.push(this.drawNode(node, x, row, node.value * scale, hidesMatch));
    }
    const group = svg("g", { id: "boxes" });
    for (const element of drawn) group.append(element);
    byId("boxes").replaceWith(group);
    const rows = placed[placed.length - 1].row + 1;
    document.documentElement.setAttribute("height", `${top + rows * height + margin}`);
    byId("reset").setAttribute("visibility", this.top.parent ? "visible" : "hidden");
  }

  /** @param {SvgNode} node */
  zoom(node) {
    this.top = node;
    this.draw();
  }
}

function startSvg() {
  const graph = new SvgGraph(JSON.parse(byId("data").textContent ?? ""));
  if (!graph.top) return;
  const root = document.documentElement;
  root.removeAttribute("viewBox");
  root.setAttribute("width", "100%");
  root.setAttribute("class", "canvas live");

  const input = /** @type {HTMLInputElement} */
    (document.createElementNS("http://www.w3.org/1999/xhtml", "input"));
  Object.assign(input, { id: "search", type: "search", placeholder: "Search  /" });
  input.addEventListener("input", () => graph.search(input.value));
  const reset = svg("text", { id: "reset", x: -470, y: 88, "text-anchor": "end" }, "Reset zoom");
  reset.addEventListener("click", () => graph.zoom(graph.nodes[0]));
  root.append(svg("svg", { x: "100%", overflow: "visible" }, reset,
    svg("text", { id: "matched", x: -222, y: 88, "text-anchor": "end" }),
    svg("foreignObject", { x: -212, y: 72, width: 200, height: 24 }, input)));
  window.addEventListener("keydown", (event) => {
    if (event.key === "Escape") graph.zoom(graph.nodes[0]);
    const opensSearch =
      event.key === "/" || (event.key === "f" && (event.ctrlKey || event.metaKey));
    if (!opensSearch || event.target === input) return;
    event.preventDefault();
    input.focus();
  });
  window.addEventListener("resize", () => graph.draw());
  graph.draw();
}
