// The report's data, as report/page_data writes it. Times are nanoseconds since the trace began.
"use strict";

/**
 * @typedef {object} Box
 * @property {string} role a class of colours.css
 * @property {string} gloss words that go before the name
 * @property {string} name
 *
 * @typedef {object} PackedLines see report/page_data/page_lines.c
 * @property {string} lines for each, how far its tail is from the one before, and its tag
 * @property {string} [times]
 * @property {number[]} [values] in place of times
 *
 * @typedef {object} View
 * @property {string} name
 * @property {string} label
 * @property {string} about
 * @property {string} counts what its total is a sum of
 * @property {string[]} sets the names of its lines
 *
 * @typedef {[cause: number, text: string, detail: string]} NamedCause
 *
 * @typedef {object} Waterfall
 * @property {number} start_ns
 * @property {number} ns
 * @property {{name: string, own_ns: number, slices: string}[]} rows
 * @property {[time: number, from: number, to: number][]} wakes times count from its own start
 * @property {[phase: number, start: number, end: number][]} [phases] of a request
 *
 * @typedef {object} Case
 * @property {"all" | "typical" | "slow" | "open" | "stall" | "request" | "wait"} kind
 * @property {string} title
 * @property {number} ns of the request or the wait in its waterfall
 * @property {Waterfall} waterfall
 * @property {number} [service] this and the rest are only in cases of requests
 * @property {number} [count]
 * @property {boolean} [is_told] by the answer
 * @property {string} [time]
 * @property {string} [peer]
 * @property {NamedCause[]} [named]
 *
 * @typedef {[fineBin: number, count: number, median: number, longest: number]} Latencies
 *
 * @typedef {object} Trace
 * @property {string} clock the time of day at its start, or ""
 * @property {number} from_ns
 * @property {number} to_ns
 * @property {{start_ns: number, ns: number, count: number, fine_ns: number}} bins
 * @property {[cause: number, text: string][]} causes in words that hold for any part of them
 * @property {NamedCause[]} named as the answer has them
 * @property {boolean} named_with_idle
 * @property {number} service_count
 * @property {{address: string, latencies: Latencies[]}[]} services the first few
 * @property {Case[]} cases
 * @property {Waterfall} [waterfall] of the critical path
 * @property {number[][]} doings from 1: a role, then as texts a title, a detail and frames
 * @property {string[]} texts
 *
 * @typedef {object} Report
 * @property {string} title
 * @property {string} subtitle
 * @property {string} filters
 * @property {string[]} notes
 * @property {number} unit_ns of the values; 0 if they are not known to be times
 * @property {{view: string, full: boolean, idle: boolean}} start
 * @property {View[]} views
 * @property {string} [summary]
 * @property {string} [explanation_text]
 * @property {Trace} [trace]
 * @property {{name: string, legend: string, ends: boolean}[]} roles
 * @property {number[][]} tags a cause, flags, a waker's box, and then cases
 * @property {[role: number, gloss: string, name: string][]} boxes
 * @property {string} runs
 * @property {string} pieces
 * @property {string} tails
 * @property {{name: string, brief: PackedLines, full?: PackedLines}[]} sets
 */

/** @type {Report} */
const report = JSON.parse(document.getElementById("data")?.textContent ?? "");

const DIGIT_VALUES = new Uint8Array(128);
[..."ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"].forEach((digit, value) => {
  DIGIT_VALUES[digit.charCodeAt(0)] = value;
});

/** @param {string} packed see report/page_data/packed.h */
function unpack(packed) {
  const numbers = new Float64Array(packed.length);
  let count = 0;
  for (let at = 0, value = 0, scale = 1; at < packed.length; at++) {
    const digit = DIGIT_VALUES[packed.charCodeAt(at)];
    value += (digit & 31) * scale;
    scale *= 32;
    if (digit >= 32) continue;
    numbers[count++] = value;
    value = 0;
    scale = 1;
  }
  return numbers.subarray(0, count);
}

/** @param {string} packed lists, each with its length first */
function unpackLists(packed) {
  const numbers = Int32Array.from(unpack(packed));
  const lists = [];
  for (let at = 0; at < numbers.length; at += numbers[at] + 1) {
    lists.push(numbers.subarray(at + 1, at + 1 + numbers[at]));
  }
  return lists;
}

const allTags = report.tags.map(([cause, flags, waker, ...cases]) =>
  ({ cause, isIdle: Boolean(flags & 1), isPreempted: Boolean(flags & 2), waker, cases }));

const allCases = report.trace?.cases ?? [];
const causeTexts = new Map(report.trace?.causes);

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

/**
 * Gives every thread a box of its own, however lines name it, and after that one a box for when it
 * is held up.
 * @returns {Int32Array} by box: the first of those two, or 0 if it names no thread
 */
function addThreadBoxes() {
  /** @type {Map<string, number>} */
  const byName = new Map();
  const ids = allBoxes.map((box) => {
    if (!namesThread(box)) return 0;
    if (!byName.has(box.name)) byName.set(box.name, allBoxes.length + 2 * byName.size);
    return byName.get(box.name) ?? 0;
  });
  for (const [name, id] of byName) {
    allBoxes.push({ role: "thread", gloss: "", name }, { role: "waker", gloss: "holds up", name });
    ids.push(id, id);
  }
  return Int32Array.from(ids);
}

const threadOfBox = addThreadBoxes();
const areChains = threadOfBox.some(Boolean);

/** @param {ArrayLike<number>} values */
function sum(values) {
  let total = 0;
  for (let i = 0; i < values.length; i++) total += values[i];
  return total;
}

/** @param {number} value of lines */
function formatValue(value) {
  return formatIn(value, report.unit_ns);
}
