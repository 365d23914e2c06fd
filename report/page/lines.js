// Unpacks the lines of a view, and shapes them as the flame graph shows them.
"use strict";

/**
 * @typedef {object} BoxLists list i is boxes[starts[i]] up to boxes[starts[i + 1]]
 * @property {Int32Array} boxes
 * @property {Int32Array} starts
 *
 * @typedef {object} Lines
 * @property {string} key
 * @property {number} count
 * @property {BoxLists} chains
 * @property {Int32Array} tags by line
 * @property {Int32Array} timeStarts the same for the next two as `starts` is for boxes
 * @property {Uint8Array} timeBins
 * @property {Float64Array} timeValues
 */

/** @type {Map<string, unknown>} */
const remembered = new Map();

/**
 * Makes a thing the first time that its key is asked for.
 * @template T
 * @param {string} key
 * @param {() => T} make
 */
function once(key, make) {
  if (!remembered.has(key)) remembered.set(key, make());
  return /** @type {T} */ (remembered.get(key));
}

/** Tail t has the boxes of pieces[tails[2t - 2]], and goes on tails[2t - 1] tails earlier. */
function unpackStore() {
  const runs = unpackLists(report.runs);
  const pieces = unpackLists(report.pieces).map((piece) => {
    if (piece.length === 1) return runs[piece[0]];
    const boxes = new Int32Array(sum(piece.map((run) => runs[run].length)));
    piece.reduce((at, run) => {
      boxes.set(runs[run], at);
      return at + runs[run].length;
    }, 0);
    return boxes;
  });
  const tails = Int32Array.from(unpack(report.tails));
  const sizes = new Int32Array(tails.length / 2 + 1);
  for (let tail = 1; tail < sizes.length; tail++) {
    const back = tails[2 * tail - 1];
    sizes[tail] = pieces[tails[2 * tail - 2]].length + (back && sizes[tail - back]);
  }
  return { pieces, tails, sizes };
}

/**
 * @param {Int32Array} firsts the tail of each line
 * @returns {BoxLists}
 */
function unpackChains(firsts) {
  const { pieces, tails, sizes } = once("store", unpackStore);
  const starts = new Int32Array(firsts.length + 1);
  firsts.forEach((tail, line) => {
    starts[line + 1] = starts[line] + sizes[tail];
  });
  const boxes = new Int32Array(starts[firsts.length]);
  for (let line = 0, size = 0; line < firsts.length; line++) {
    for (let tail = firsts[line]; size < starts[line + 1]; tail -= tails[2 * tail - 1]) {
      const piece = pieces[tails[2 * tail - 2]];
      for (let i = 0; i < piece.length; i++) boxes[size++] = piece[i];
    }
  }
  return { boxes, starts };
}

/**
 * @param {string} key
 * @param {PackedLines[]} sets
 * @returns {Lines}
 */
function unpackLines(key, sets) {
  const heads = sets.map((set) => unpack(set.lines));
  const count = sum(heads.map((numbers) => numbers.length / 2));
  const [firsts, tags] = [new Int32Array(count), new Int32Array(count)];
  let line = 0;
  for (const numbers of heads) {
    for (let at = 0, tail = 0; at < numbers.length; at += 2, line++) {
      tail += numbers[at] % 2 ? (numbers[at] + 1) / 2 : -numbers[at] / 2;
      firsts[line] = tail;
      tags[line] = numbers[at + 1];
    }
  }
  const values = sets[0].values?.length && !report.trace ? sets[0].values : null;
  const times = values ? values.flatMap((value) => [1, value]) :
    unpack(sets.map((set) => set.times ?? "").join(""));
  const timeStarts = new Int32Array(count + 1).fill(times.length / 2);
  const timeBins = new Uint8Array(times.length / 2);
  const timeValues = new Float64Array(times.length / 2);
  line = 0;
  for (let at = 0; at < timeBins.length; at++) {
    const step = times[2 * at];
    if (step & 1) timeStarts[line++] = at;
    timeBins[at] = step & 1 ? step >> 1 : timeBins[at - 1] + 1 + (step >> 1);
    timeValues[at] = times[2 * at + 1];
  }
  return { key, count, chains: unpackChains(firsts), tags, timeStarts, timeBins, timeValues };
}

/**
 * @param {View} view
 * @param {boolean} full
 */
function linesOf(view, full) {
  const key = `${view.sets} ${full}`;
  return once(key, () => unpackLines(key, report.sets.filter((set) => view.sets.includes(set.name))
    .map((set) => (full && set.full) || set.brief)));
}

/**
 * Makes one list of boxes from each line of `from`, and none of them longer.
 * @param {BoxLists} from
 * @param {(line: number, to: Int32Array, size: number) => number} write returns the new size
 * @returns {BoxLists}
 */
function reshape(from, write) {
  const boxes = new Int32Array(from.boxes.length);
  const starts = new Int32Array(from.starts.length);
  for (let line = 1; line < starts.length; line++) {
    starts[line] = write(line - 1, boxes, starts[line - 1]);
  }
  return { boxes, starts };
}

/** @param {(box: Box) => boolean} test */
function boxFlags(test) {
  return Uint8Array.from(allBoxes, (box) => Number(test(box)));
}

const endsChain = boxFlags((box) => endRoles.has(box.role));
const isWakeFrame = boxFlags((box) => box.role === "wake");
const isThrottled = boxFlags((box) => box.name === "[throttled]");

/**
 * The chain, wake and offcpu views have the same lines, and show less or more of each.
 * @param {Lines} lines
 * @param {string} view
 */
function cutForView(lines, view) {
  const { boxes, starts } = lines.chains;
  return reshape(lines.chains, (line, to, size) => {
    const { isPreempted, waker } = allTags[lines.tags[line]];
    to[size++] = boxes[starts[line]];
    for (let at = starts[line] + 1; at < starts[line + 1]; at++) {
      const box = boxes[at];
      const isLabel = endsChain[box] || isThrottled[box];
      if (view === "offcpu" && (isLabel || isWakeFrame[box] || threadOfBox[box])) break;
      if (view !== "offcpu" && isPreempted && !isLabel) continue;
      const isLast = view === "wake" && threadOfBox[box];
      to[size++] = (isLast && waker) || box;
      if (isLast) break;
    }
    return size;
  });
}

/**
 * Puts the end of each chain first, then each thread from there back to the first, with its stack
 * from the leaf. A wake stack says how a thread was woken and not why it waited, so it is left out.
 * @param {BoxLists} lists
 */
function invert(lists) {
  const { boxes, starts } = lists;
  return reshape(lists, (line, to, size) => {
    const first = starts[line];
    let end = starts[line + 1];
    if (endsChain[boxes[end - 1]]) to[size++] = boxes[--end];
    else if (!threadOfBox[boxes[end - 1]]) while (end > first) to[size++] = boxes[--end];

    for (let at = end - 1, heldUp = 0; at >= first; at--) {
      if (!threadOfBox[boxes[at]]) continue;
      to[size++] = threadOfBox[boxes[at]] + heldUp;
      while (--end > at) if (!isWakeFrame[boxes[end]]) to[size++] = boxes[end];
      heldUp = 1;
    }
    return size;
  });
}

/**
 * @param {View} view
 * @param {boolean} full
 * @param {boolean} inverted
 * @returns {FlameTree}
 */
function treeOf(view, full, inverted) {
  const lines = linesOf(view, full);
  return once(`tree ${view.name} ${full} ${inverted}`, () => {
    if (inverted) return new FlameTree(invert(treeOf(view, full, false).lists));
    return new FlameTree(view.sets.includes("chain") ? cutForView(lines, view.name) : lines.chains);
  });
}

/**
 * @param {BoxLists} lists
 * @param {Uint8Array} wanted by box
 * @returns {Int32Array} by line: how many boxes it has up to its first wanted one, or 0
 */
function findInLines({ boxes, starts }, wanted) {
  const depths = new Int32Array(starts.length - 1);
  if (!wanted.includes(1)) return depths;
  for (let line = 0; line < depths.length; line++) {
    const end = starts[line + 1];
    let at = starts[line];
    while (at < end && !wanted[boxes[at]]) at++;
    if (at < end) depths[line] = at + 1 - starts[line];
  }
  return depths;
}
