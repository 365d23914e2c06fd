// Draws the flame graph, and lets the mouse and the keyboard move about in it.
"use strict";

const ROW_PIXELS = 22;
const LEAST_PIXELS = 3;
const TAIL_PIXELS = 24;
const LEAST_LABEL_PIXELS = 30;

class Flame {
  constructor() {
    this.element = byId("flame");
    this.width = 100;
    /** @type {Selected | null} */
    this.selected = null;
    /** @type {Cell[]} */
    this.cells = [];
    /** @type {Set<Cell>} */
    this.overMatches = new Set();
    /** These are indexes of cells: the one that is zoomed into, and the one that keys move. */
    this.topIndex = 0;
    this.cursor = 0;

    this.element.addEventListener("click", (event) => this.zoom(this.cellAt(event)));
    this.element.addEventListener("mousemove", (event) => this.describe(this.cellAt(event)));
    this.element.addEventListener("mouseleave", () => this.describe(this.cells[this.cursor]));
    this.element.addEventListener("keydown", (event) => this.onKey(event));
    byId("reset").addEventListener("click", () => {
      this.element.focus({ preventScroll: true });
      this.zoom(this.cells[0]);
    });
  }

  /** @param {Cell | undefined} cell */
  zoom(cell) {
    if (!cell) return;
    change({ zoom: cell.node.ids(), skip: cell.skip });
    this.reveal(0);
    this.reveal(Math.min(this.topIndex + 1, this.cells.length - 1));
  }

  /**
   * For a drawing of the same tree at another width.
   * @param {() => void} redraw
   */
  keepCursorOver(redraw) {
    const { node, box } = this.cells[this.cursor];
    redraw();
    const index = this.cells.findIndex((cell) => cell.node === node && cell.box === box);
    if (index >= 0) this.point(index);
  }

  /** @param {Cell} cell */
  isMatch({ box, node }) {
    return box === node.box && Boolean(this.selected?.matches?.[node.id]);
  }

  /** @param {Cell} cell */
  classOf(cell) {
    const mark = this.isMatch(cell) ? " match" : this.overMatches.has(cell) ? " over-match" : "";
    return cell.box.role + mark + (cell.row < this.topIndex ? " ancestor" : "");
  }

  /** @param {number} index */
  drawCell(index) {
    const cell = this.cells[index];
    const { box, value } = cell;
    const element = html("div", this.classOf(cell));
    element.id = `cell-${index}`;
    element.setAttribute("role", "treeitem");
    element.setAttribute("aria-level", `${cell.row + 1}`);
    element.style.cssText =
      `left:${100 * cell.x}%;width:${100 * cell.width}%;top:${cell.row * ROW_PIXELS}px`;
    if (cell.width * this.width < LEAST_LABEL_PIXELS) {
      element.setAttribute("aria-label", boxLabel(box));
      return element;
    }
    element.append(html("span", "", boxLabel(box)));
    const isNews = value < 0.99 * (cell.above?.value ?? Infinity) || endRoles.has(box.role);
    const hasRoom = cell.width * this.width >= 3 * LEAST_LABEL_PIXELS;
    if ((isNews && hasRoom) || index === this.topIndex) {
      element.append(html("small", "", formatValue(value)));
    }
    return element;
  }

  /**
   * Cells without a label are only painted, and get an element when the keys reach them.
   * @param {number} height
   */
  drawCells(height) {
    /** @type {Map<string, string>} */
    const paths = new Map();
    const elements = this.cells.flatMap((cell, index) => {
      const [left, width] = [cell.x * this.width, cell.width * this.width];
      if (width >= LEAST_LABEL_PIXELS) return this.drawCell(index);
      paths.set(this.classOf(cell), (paths.get(this.classOf(cell)) ?? "") +
        rectangle(left, left + Math.max(width - 1, 1), cell.row * ROW_PIXELS, ROW_PIXELS - 1));
      return [];
    });
    this.element.replaceChildren(svg("svg", { width: "100%", height, "aria-hidden": "true" },
      ...[...paths].map(([name, d]) => svg("path", { class: name, d }))), ...elements);
  }

  /** @param {Selected} selected */
  draw(selected) {
    this.selected = selected;
    const placer = new Placer(selected.tree, selected.forFlame);
    const ancestors = placer.ancestors(selected.top, state.skip);
    this.topIndex = ancestors.length - 1;
    this.cells =
      withoutTails(placer.place(ancestors, LEAST_PIXELS / this.width), TAIL_PIXELS / this.width);
    this.overMatches = cellsOverMatches(selected, this.cells);
    const rows = this.cells[this.cells.length - 1].row + 1;
    this.drawCells(rows * ROW_PIXELS);
    this.element.classList.toggle("searching", selected.matches !== null);
    byId("reset").disabled = !this.topIndex;
    byId("deeper").hidden = rows <= MAX_ROWS;
    this.drawLegend();
    this.point(this.topIndex);
  }

  drawLegend() {
    const roles = new Set(this.cells.map((cell) => cell.box.role));
    byId("legend").replaceChildren(...report.roles
      .filter((role) => role.legend && roles.has(role.name))
      .map((role) => html("li", "", html("i", `swatch ${role.name}`),
        state.inverted && role.name === "waker" ? "thread held up" : role.legend)));
  }

  /** @param {MouseEvent} event */
  cellAt(event) {
    const element = /** @type {Element} */ (event.target).closest("[role=treeitem]");
    if (element) return this.cells[Number(element.id.slice("cell-".length))];
    const { left, top, width } = this.element.getBoundingClientRect();
    const [x, row] =
      [(event.clientX - left) / width, Math.floor((event.clientY - top) / ROW_PIXELS)];
    return this.cells.find((cell) => cell.row === row && cell.x <= x && x < cell.x + cell.width);
  }

  /** @param {number} index */
  elementOf(index) {
    return byId(`cell-${index}`) ?? this.element.appendChild(this.drawCell(index));
  }

  /** @param {number} index */
  point(index) {
    byId(`cell-${this.cursor}`)?.removeAttribute("aria-selected");
    this.cursor = index;
    this.elementOf(index).setAttribute("aria-selected", "true");
    this.element.setAttribute("aria-activedescendant", `cell-${index}`);
    this.describe(this.cells[index]);
  }

  /** Goes to the next drawn box that the search found, or else zooms to one that is not drawn. */
  pointAtMatch() {
    const found = [...this.cells.keys()].filter((index) => this.isMatch(this.cells[index]));
    if (found.length) this.point(found.find((index) => index > this.cursor) ?? found[0]);
    else if (this.selected?.matches) zoomToMatch(this.selected, this.selected.matches);
    this.reveal(this.cursor);
  }

  /** @param {number} index */
  reveal(index) {
    this.elementOf(index).scrollIntoView({ block: "nearest" });
  }

  /** @param {Cell | undefined} cell */
  describe(cell) {
    if (!cell) return;
    const { box, value } = cell;
    byId("detail").replaceChildren(
      html("i", `swatch ${box.role}`),
      html("b", "", formatValue(value)),
      html("span", "quiet", formatShare(value, this.cells[0].value)),
      html("span", "name", boxLabel(box)));
  }

  /**
   * Cells lie row by row, left to right.
   * @param {string} key
   * @returns {number} the cell that the key leads to; -1 for none
   */
  neighbour(key) {
    const cell = this.cells[this.cursor];
    if (key === "ArrowUp") return cell.above ? this.cells.indexOf(cell.above) : -1;
    if (key === "ArrowDown") return this.cells.findIndex((other) => other.above === cell);
    const index = this.cursor + (key === "ArrowLeft" ? -1 : 1);
    return this.cells[index]?.row === cell.row ? index : -1;
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key.startsWith("Arrow")) {
      const index = this.neighbour(event.key);
      if (index >= 0) this.point(index);
      this.reveal(this.cursor);
    } else if (event.key === "n") {
      this.pointAtMatch();
    } else if (event.key === "Enter" || event.key === " ") {
      this.zoom(this.cells[this.cursor]);
    } else if (event.key === "Backspace") {
      this.zoom(this.cells[this.topIndex - 1]);
    } else if (event.key === "Escape") {
      this.zoom(this.cells[0]);
    } else {
      return;
    }
    event.preventDefault();
  }
}
