// Reads the report's data, as report/picture/page.c writes it, and unpacks it into lines of boxes.
"use strict";

/**
 * @typedef {object} Box
 * @property {string} role a class of colours.css
 * @property {string} gloss words that go before the name
 * @property {string} name
 *
 * @typedef {object} Packed
 * @property {number[]} parts for each line, a count and then that many indexes of Report.parts
 * @property {number[]} values by line
 *
 * @typedef {{busy: Packed, idle: Packed}} Detail
 *
 * @typedef {object} View
 * @property {string} name
 * @property {string} label
 * @property {string} about
 * @property {string[]} [sum_of] the views that it adds up; its own details are then filled in below
 * @property {Detail} brief
 * @property {Detail | null} full
 *
 * @typedef {object} Report
 * @property {string} title
 * @property {string} subtitle
 * @property {string[]} notes
 * @property {number} unit_ns of the values; 0 if they are not known to be times
 * @property {{view: string, full: boolean, idle: boolean}} start
 * @property {{name: string, legend: string, ends: boolean}[]} roles
 * @property {[number, string, string][]} boxes role, gloss and name
 * @property {number[][]} parts runs of boxes that lines share
 * @property {View[]} views
 * @property {string} explanation_text
 * @property {Explanation | null} explanation
 *
 * @typedef {object} Lines line i is boxes[starts[i]] up to boxes[starts[i + 1]]
 * @property {Int32Array} boxes
 * @property {Int32Array} starts
 * @property {number[]} values
 */

/** @type {Report} */
const report = JSON.parse(document.getElementById("data")?.textContent ?? "");

/**
 * @param {(Detail | null)[]} details
 * @returns {Detail}
 */
function joinDetails(details) {
  /** @param {"busy" | "idle"} group */
  const join = (group) => ({
    parts: details.flatMap((detail) => detail?.[group].parts ?? []),
    values: details.flatMap((detail) => detail?.[group].values ?? []),
  });
  return { busy: join("busy"), idle: join("idle") };
}

for (const view of report.views) {
  if (!view.sum_of) continue;
  const terms = report.views.filter((other) => view.sum_of?.includes(other.name));
  view.brief = joinDetails(terms.map((term) => term.brief));
  view.full = joinDetails(terms.map((term) => term.full));
}

/** @type {Box[]} */
const allBoxes = report.boxes.map(([role, gloss, name]) =>
  ({ role: report.roles[role].name, gloss, name }));

const endRoles = new Set(report.roles.filter((role) => role.ends).map((role) => role.name));

/** @param {Box} box */
function namesThread(box) {
  return box.role === "thread" || box.role === "waker";
}

/**
 * Whether it is `[more waits]`, which stands for the hops that the budget left out.
 * @param {Box} box
 */
function standsForHops(box) {
  return box.role === "more";
}

/** @param {Box} box */
function boxLabel(box) {
  return box.gloss ? `${box.gloss} ${box.name}` : box.name;
}

/** @param {number[]} values */
function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

/**
 * @param {Packed[]} sets
 * @returns {Lines}
 */
function unpackLines(sets) {
  const values = /** @type {number[]} */ ([]).concat(...sets.map((set) => set.values));
  const starts = new Int32Array(values.length + 1);
  let line = 0;
  for (const { parts } of sets) {
    for (let at = 0; at < parts.length; line++) {
      let end = starts[line];
      for (let left = parts[at++]; left > 0; left--) end += report.parts[parts[at++]].length;
      starts[line + 1] = end;
    }
  }
  const boxes = new Int32Array(starts[line]);
  let size = 0;
  for (const { parts } of sets) {
    for (let at = 0; at < parts.length;) {
      for (let left = parts[at++]; left > 0; left--) {
        const part = report.parts[parts[at++]];
        for (let i = 0; i < part.length; i++) boxes[size++] = part[i];
      }
    }
  }
  return { boxes, starts, values };
}

/** @type {Map<string, number>} */
const threadBoxes = new Map();

/**
 * Seen from the cause, a thread is either where the chain ends or one that was held up.
 * @param {string} name
 * @param {boolean} heldUp
 */
function invertedThreadBox(name, heldUp) {
  const key = `${Number(heldUp)}${name}`;
  let id = threadBoxes.get(key);
  if (id === undefined) {
    const box = heldUp ? { role: "waker", gloss: "holds up" } : { role: "thread", gloss: "" };
    id = allBoxes.push({ ...box, name }) - 1;
    threadBoxes.set(key, id);
  }
  return id;
}

/**
 * Puts the end of each chain first, then each thread from there back to the first, with its stack
 * from the leaf. A wake stack says how a thread was woken and not why it waited, so it is left out.
 * @param {Lines} lines
 * @returns {Lines}
 */
function invertLines(lines) {
  const boxes = new Int32Array(lines.boxes.length);
  const starts = new Int32Array(lines.starts.length);
  let size = 0;
  for (let line = 0; line < lines.values.length; line++) {
    const first = lines.starts[line];
    let end = lines.starts[line + 1];
    const last = allBoxes[lines.boxes[end - 1]];
    if (endRoles.has(last.role)) boxes[size++] = lines.boxes[--end];
    else if (last.role !== "waker") while (end > first) boxes[size++] = lines.boxes[--end];

    for (let at = end - 1, heldUp = false; at >= first; at--) {
      const box = allBoxes[lines.boxes[at]];
      if (!namesThread(box)) continue;
      boxes[size++] = invertedThreadBox(box.name, heldUp);
      while (--end > at) {
        if (allBoxes[lines.boxes[end]].role !== "wake") boxes[size++] = lines.boxes[end];
      }
      heldUp = true;
    }
    starts[line + 1] = size;
  }
  return { boxes, starts, values: lines.values };
}

/**
 * Returns the numbers of the lines that have one of these boxes.
 * @param {Lines} lines
 * @param {boolean[]} wanted by box
 */
function linesWith(lines, wanted) {
  const found = [];
  for (let line = 0; line < lines.values.length; line++) {
    let at = lines.starts[line];
    while (at < lines.starts[line + 1] && !wanted[lines.boxes[at]]) at++;
    if (at < lines.starts[line + 1]) found.push(line);
  }
  return found;
}
