// Draws the flame graph, and lets the mouse and the keyboard move about in it.
"use strict";

const ROW_PIXELS = 21;
const LEAST_PIXELS = 3;
const TAIL_PIXELS = 24;
const LEAST_LABEL_PIXELS = 22;

class Flame {
  /** @param {FlameNode} root */
  constructor(root) {
    this.element = byId("flame");
    this.root = root;
    this.top = root;
    /** @type {Cell[]} */
    this.cells = [];
    this.selected = 0;
    /** @type {boolean[] | null} by box, while there is a search */
    this.matches = null;

    this.element.addEventListener("click", (event) => this.zoom(this.cellAt(event)?.node));
    this.element.addEventListener("mousemove", (event) => this.describe(this.cellAt(event)));
    this.element.addEventListener("mouseleave", () => this.describe(this.cells[this.selected]));
    this.element.addEventListener("keydown", (event) => this.onKey(event));
    byId("reset").addEventListener("click", () => {
      this.zoom(this.root);
      this.element.focus({ preventScroll: true });
    });
  }

  /** @param {FlameNode} root */
  show(root) {
    this.root = root;
    this.top = root;
    this.draw();
  }

  /** @param {FlameNode | undefined} node */
  zoom(node) {
    if (!node) return;
    this.top = node;
    this.draw();
    this.reveal();
  }

  draw() {
    const pixels = Math.max(this.element.clientWidth, 100);
    this.cells = withoutTails(placeCells(this.top, LEAST_PIXELS / pixels), TAIL_PIXELS / pixels);
    const rows = this.cells[this.cells.length - 1].row + 1;
    const topIndex = this.cells.findIndex((cell) => cell.node === this.top);
    this.element.replaceChildren(...this.cells.map((cell, index) => {
      const { box, id, value } = cell.node;
      const element = html("div", box.role);
      element.id = `cell-${index}`;
      element.setAttribute("role", "treeitem");
      element.setAttribute("aria-level", `${cell.row + 1}`);
      element.classList.toggle("ancestor", index < topIndex);
      element.classList.toggle("match", Boolean(this.matches?.[id]));
      element.style.cssText =
        `left:${100 * cell.x}%;width:${100 * cell.width}%;top:${cell.row * ROW_PIXELS}px`;
      if (cell.width * pixels >= LEAST_LABEL_PIXELS) {
        element.append(html("span", "", boxLabel(box)));
        if (value < 0.99 * (cell.above?.node.value ?? Infinity) || endRoles.has(box.role)) {
          element.append(html("small", "", formatValue(value)));
        }
      } else {
        element.setAttribute("aria-label", boxLabel(box));
      }
      return element;
    }));
    this.element.style.height = `${rows * ROW_PIXELS}px`;
    this.element.classList.toggle("searching", this.matches !== null);
    byId("reset").disabled = this.top === this.root;
    byId("deeper").hidden = rows <= MAX_ROWS;
    this.select(topIndex);
  }

  /** @param {Event} event */
  cellAt(event) {
    const element = /** @type {Element} */ (event.target).closest("[role=treeitem]");
    return element ? this.cells[Number(element.id.slice("cell-".length))] : undefined;
  }

  /** @param {number} index */
  select(index) {
    this.element.children[this.selected]?.removeAttribute("aria-selected");
    this.selected = index;
    this.element.children[index].setAttribute("aria-selected", "true");
    this.element.setAttribute("aria-activedescendant", `cell-${index}`);
    this.describe(this.cells[index]);
  }

  /** Goes to the next drawn box that the search found. */
  selectMatch() {
    const found = [...this.cells.keys()].filter((i) => this.matches?.[this.cells[i].node.id]);
    this.select(found.find((index) => index > this.selected) ?? found[0] ?? this.selected);
    this.reveal();
  }

  reveal() {
    this.element.children[this.selected].scrollIntoView({ block: "nearest" });
  }

  /** @param {Cell | undefined} cell */
  describe(cell) {
    if (!cell) return;
    const { box, value } = cell.node;
    byId("detail").replaceChildren(
      html("i", `swatch ${box.role}`),
      html("b", "", formatValue(value)),
      html("span", "quiet", formatShare(value, this.root.value)),
      html("span", "name", boxLabel(box)));
  }

  /**
   * Cells lie row by row, left to right.
   * @param {string} key
   * @returns {number} the cell that the key leads to; -1 for none
   */
  neighbour(key) {
    const cell = this.cells[this.selected];
    if (key === "ArrowUp") return cell.above ? this.cells.indexOf(cell.above) : -1;
    if (key === "ArrowDown") return this.cells.findIndex((other) => other.above === cell);
    const index = this.selected + (key === "ArrowLeft" ? -1 : 1);
    return this.cells[index]?.row === cell.row ? index : -1;
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key.startsWith("Arrow")) {
      const index = this.neighbour(event.key);
      if (index >= 0) this.select(index);
      this.reveal();
    } else if (event.key === "n") {
      this.selectMatch();
    } else if (event.key === "Enter" || event.key === " ") {
      this.zoom(this.cells[this.selected].node);
    } else if (event.key === "Backspace") {
      this.zoom(this.top.parent ?? undefined);
    } else if (event.key === "Escape") {
      this.zoom(this.root);
    } else {
      return;
    }
    event.preventDefault();
  }
}
