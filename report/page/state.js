// All that the user has chosen. It lives in the URL, and everything on the page is drawn from it.
"use strict";

/**
 * @typedef {object} State
 * @property {string} view
 * @property {boolean} full
 * @property {boolean} idle
 * @property {boolean} inverted
 * @property {[number, number] | null} window its first bin, and the one after its last
 * @property {number} case an index, or -1
 * @property {number} cause an id, or 0
 * @property {number[]} who a box of the graph, or the two ends of an arrow
 * @property {number[]} zoom the boxes that lead to the one at full width
 * @property {number} skip so many of that box's widest children are left out, to show the rest
 * @property {string} search
 * @property {boolean} only whether the search is part of the selection
 */

/** @type {Partial<State>} */
const NO_SELECTION = {
  window: null, case: -1, cause: 0, who: [], zoom: [], skip: 0, only: false,
};

/** @param {string} name */
function viewNamed(name) {
  return report.views.find((view) => view.name === name) ?? report.views[0];
}

/**
 * @param {Case} item
 * @param {string} view
 */
function caseIsIn(item, view) {
  const [set] = viewNamed(view).sets;
  return item.kind === "wait" ? set === "chain" || set === "runq" : set === "request";
}

/** @param {number} bin */
function binStart(bin) {
  const { bins, from_ns: from, to_ns: to } = /** @type {Trace} */ (report.trace);
  return Math.min(Math.max(bins.start_ns + bin * bins.ns, from), to);
}

/**
 * @param {URLSearchParams} fields
 * @returns {State["window"]}
 */
function parseWindow(fields) {
  const bins = report.trace?.bins;
  if (!bins) return null;
  const [from, to] = ["from", "to"].map((key) =>
    (Math.round(parseFloat(fields.get(key) ?? "") * 1e9) - bins.start_ns) / bins.ns);
  const [first, end] = [Math.max(Math.floor(from), 0), Math.min(Math.ceil(to), bins.count)];
  return first < end && end - first < bins.count ? [first, end] : null;
}

/**
 * Whatever is missing or makes no sense is left unset.
 * @param {URLSearchParams} fields
 * @returns {State}
 */
function parseFields(fields) {
  /** @param {string} key */
  const numbers = (key) => /^\d+(\.\d+)*$/.test(fields.get(key) ?? "") ?
    (fields.get(key) ?? "").split(".").map(Number) : [];
  /** @param {string} key */
  const boxes = (key) => numbers(key).every((id) => id < allBoxes.length) ? numbers(key) : [];
  const view = viewNamed(fields.get("view") ?? "").name;
  const [[item = -1], [cause = 0], [skip = 0]] = ["case", "cause", "skip"].map(numbers);
  return {
    view,
    full: fields.has("full"),
    idle: fields.has("idle"),
    inverted: fields.has("inverted"),
    window: parseWindow(fields),
    case: allCases[item] && caseIsIn(allCases[item], view) ? item : -1,
    cause: causeTexts.has(cause) ? cause : 0,
    who: boxes("who").slice(0, 2),
    zoom: boxes("zoom"),
    skip,
    search: fields.get("search") ?? "",
    only: fields.has("only"),
  };
}

/** @param {string} hash without its `#` */
function parseState(hash) {
  if (hash) return parseFields(new URLSearchParams(hash));
  const start = { ...parseFields(new URLSearchParams()), ...report.start };
  const lines = linesOf(viewNamed(start.view), start.full);
  start.idle = start.idle || lines.tags.every((tag) => allTags[tag].isIdle);
  start.case = allCases.findIndex((item) => item.is_told && caseIsIn(item, start.view));
  return start;
}

/** @param {State} chosen */
function formatState(chosen) {
  const [from, to] = chosen.window?.map((bin) => `${binStart(bin) / 1e9}`) ?? [];
  const { view, full, idle, inverted, cause, skip, search, only } = chosen;
  const fields = {
    view, full, idle, inverted, from, to,
    case: chosen.case >= 0 && `${chosen.case}`,
    cause, who: chosen.who.join("."), zoom: chosen.zoom.join("."), skip, search, only,
  };
  return new URLSearchParams(Object.entries(fields).filter(([, value]) => value)
    .map(([key, value]) => [key, value === true ? "1" : `${value}`])).toString();
}

let state = parseState(location.hash.slice(1));
let lastChanged = "";

/**
 * Each change is a step in the browser's history, except that typing a search is only one.
 * @param {Partial<State>} changes
 */
function change(changes) {
  const hash = formatState({ ...state, ...changes });
  if (hash === formatState(state)) return;
  const changed = Object.keys(changes).join();
  if (changed === "search" && lastChanged === changed) location.replace(`#${hash}`);
  else location.hash = hash;
  lastChanged = changed;
  state = parseState(hash);
  draw();
}

window.addEventListener("hashchange", () => {
  const linked = parseState(location.hash.slice(1));
  if (formatState(linked) === formatState(state)) return;
  lastChanged = "";
  state = linked;
  draw();
});
