// Draws the causes of the selected time as rows with bars. Picking one selects it.
"use strict";

const FIRST_ROWS = 7;
const MORE_ROWS = 25;
const CAUSE_COLOURS = 7;

let rowCount = FIRST_ROWS;

/**
 * @param {Lines} lines
 * @param {Float64Array} values by line
 * @returns {[cause: number, value: number][]} the largest first
 */
function rankCauses(lines, values) {
  const byTag = new Float64Array(allTags.length);
  for (let line = 0; line < values.length; line++) byTag[lines.tags[line]] += values[line];
  /** @type {Map<number, number>} */
  const byCause = new Map();
  byTag.forEach((value, tag) => {
    if (value) byCause.set(allTags[tag].cause, (byCause.get(allTags[tag].cause) ?? 0) + value);
  });
  return [...byCause].sort((a, b) => b[1] - a[1] || a[0] - b[0]);
}

/**
 * The largest causes of a whole view have a colour each, and keep it whatever is selected.
 * @param {Selected} selected
 * @returns {number[]} those causes
 */
function colouredCauses({ lines, counted }) {
  return once(`colours ${lines.key} ${!counted}`, () =>
    rankCauses(lines, masked(wholeValues(lines), counted))
      .slice(0, CAUSE_COLOURS).map(([cause]) => cause));
}

/**
 * The answer's words have pids and shares. Those hold only for the time that it divided.
 * @param {Selected} selected
 * @returns {NamedCause[]}
 */
function namedCauses({ view, top }) {
  const trace = /** @type {Trace} */ (report.trace);
  if (state.window || state.who.length || state.only || top.parent) return [];
  if (state.case >= 0) return allCases[state.case].named ?? [];
  if (view.name === "request") {
    const isAll = trace.service_count === 1 && !allCases.some((item) => item.kind === "open");
    return (isAll && allCases.find((item) => item.kind === "all")?.named) || [];
  }
  const isTheAnswers = trace.waterfall ? view.name === "path" :
    `${view.sets}` === "chain" && state.idle === trace.named_with_idle;
  return isTheAnswers ? trace.named : [];
}

/**
 * @param {number} value
 * @param {number} total
 * @param {number} colour
 * @param {(Node | string)[]} words
 */
function causeCells(value, total, colour, ...words) {
  const bar = html("i", `cause-${colour}`);
  bar.style.width = `${100 * value / total}%`;
  return [html("b", "share", formatShare(value, total)), html("span", "bar", bar),
    html("span", "time", formatValue(value)), html("span", "what", ...words)];
}

/** @param {Selected} selected */
function drawCauses(selected) {
  byId("why").hidden = !report.trace;
  if (!report.trace) return;
  const ranked = rankCauses(selected.lines, selected.forCauses);
  const total = sum(ranked.map(([, value]) => value));
  const least = rowCount > FIRST_ROWS ? 0 : total / 200;
  const large = ranked.filter(([cause, value], rank) =>
    (rank < rowCount && value >= least) || cause === state.cause);
  const shown = large.length + 1 === ranked.length ? ranked : large;
  const named = new Map(namedCauses(selected).map(([cause, ...words]) => [cause, words]));
  const coloured = colouredCauses(selected);
  const rows = shown.map(([cause, value]) => {
    const [text, detail] = named.get(cause) ?? [causeTexts.get(cause) ?? "", ""];
    const pick = () => change({ cause: state.cause === cause ? 0 : cause });
    const cells = causeCells(value, total, coloured.indexOf(cause) + 1,
      text, html("span", "quiet", detail && value >= total / 20 ? `; ${detail}` : ""));
    return pressed(button("", pick, ...cells), `cause-${cause}`, state.cause === cause);
  });
  if (shown.length < ranked.length) {
    const showMore = () => {
      rowCount += MORE_ROWS;
      drawCauses(selected);
    };
    rows.push(button("rest", showMore, ...causeCells(total - sum(shown.map((row) => row[1])), total,
      0, `${formatCount(ranked.length - shown.length, "smaller cause")}: show more`)));
  }
  byId("causes").replaceChildren(...rows.map((row) => html("li", "", row)));
  byId("causes").classList.toggle("picked", state.cause > 0);
  byId("why-about").textContent =
    `${formatValue(total)}, by what was at the end of each chain. Pick a cause to select it.`;
}
