// Shows what a search has found, whether or not its boxes are wide enough to be drawn.
"use strict";

const MAX_FOUND_NAMES = 6;

/**
 * @param {Selected} selected
 * @param {Cell[]} cells
 * @returns {Set<Cell>} the last drawn cell of each line whose first match lies beneath that
 */
function cellsOverMatches({ tree, values, matchDepths }, cells) {
  const found = new Set();
  if (!matchDepths) return found;
  const lastCells = new Int32Array(values.length);
  cells.forEach(({ node, bundled }, index) => {
    for (const { first, end } of bundled ?? [node]) lastCells.fill(index, first, end);
  });
  tree.order.forEach((line, place) => {
    const cell = cells[lastCells[place]];
    if (values[line] && matchDepths[line] > cell.node.depth) found.add(cell);
  });
  return found;
}

/**
 * Zooms to the box in which most of the selected time first reaches one of these.
 * @param {Selected} selected
 * @param {Uint8Array} wanted by box
 */
function zoomToMatch({ tree, values }, wanted) {
  const node = tree.heaviestAt(findInLines(tree.lists, wanted), values);
  if (node) change({ zoom: node.ids(), skip: 0 });
}

/**
 * @param {Selected} selected
 * @returns {[label: string, value: number][]} the labels that match, the largest first
 */
function rankMatches({ tree, values, matches, matchDepths }) {
  if (!matches || !matchDepths) return [];
  /** @type {Map<string, number>} */
  const firsts = new Map();
  const firstLike = Int32Array.from(allBoxes, (box, id) => {
    if (matches[id] && !firsts.has(boxLabel(box))) firsts.set(boxLabel(box), id);
    return matches[id] && (firsts.get(boxLabel(box)) ?? 0);
  });
  const { boxes, starts } = tree.lists;
  const sums = new Float64Array(allBoxes.length);
  const lastLines = new Int32Array(allBoxes.length).fill(-1);
  for (let line = 0; line < values.length; line++) {
    if (!values[line] || !matchDepths[line]) continue;
    for (let at = starts[line] + matchDepths[line] - 1; at < starts[line + 1]; at++) {
      const id = firstLike[boxes[at]];
      if (!id || lastLines[id] === line) continue;
      lastLines[id] = line;
      sums[id] += values[line];
    }
  }
  return [...firsts].filter(([, id]) => sums[id]).sort((a, b) => sums[b[1]] - sums[a[1]])
    .map(([label, id]) => [label, sums[id]]);
}

/** @param {Selected} selected */
function drawFound(selected) {
  const { matches, matchDepths, values, total } = selected;
  const value = matchDepths ? totalOf(values, maskOf(matchDepths)) : 0;
  byId("found").textContent = !matches ? "" : value ?
    `${formatValue(value)} (${formatShare(value, total)})` :
    matches.includes(1) ? "no match here, but in another view, detail or selection" : "no match";
  const ranked = rankMatches(selected);
  const rest = ranked.length - MAX_FOUND_NAMES;
  byId("found-names").replaceChildren(...ranked.slice(0, MAX_FOUND_NAMES).map(([label, time]) => {
    const go = () => zoomToMatch(selected, boxFlags((box) => boxLabel(box) === label));
    const chip = button("chip", go, html("span", "", label), html("b", "", formatValue(time)));
    chip.title = `Zoom to the widest box of ${label}`;
    return chip;
  }), ...rest > 0 ? [html("span", "quiet", `and ${formatCount(rest, "more name")}`)] : []);
}
