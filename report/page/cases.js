// The cases that the page keeps in detail: bands of requests, slow requests and long waits.
"use strict";

/**
 * Whether it lies at one time, unlike the typical or the slow requests.
 * @param {Case} item
 */
function isDated(item) {
  return !["all", "typical", "slow"].includes(item.kind);
}

/** @param {Case} item */
function caseLength(item) {
  const word = item.kind === "all" || item.kind === "typical" ? "median " : "up to ";
  return `${(item.count ?? 1) > 1 ? word : ""}${formatDuration(item.ns)}`;
}

/** @param {number} index */
function pickCase(index) {
  const item = allCases[index];
  const view = caseIsIn(item, state.view) ? state.view : "request";
  change(index === state.case ? { case: -1 } : { ...NO_SELECTION, view, case: index });
}

/** @param {Case} item */
function isInWindow(item) {
  if (!state.window || !isDated(item)) return true;
  const [from, to] = state.window.map(binStart);
  return item.waterfall.start_ns < to && item.waterfall.start_ns + item.waterfall.ns > from;
}

/** Single requests are listed only in a window, since the strip has a dot for each. */
function drawCases() {
  const services = report.trace?.services ?? [];
  const service = allCases[state.case]?.service ?? 0;
  const listed = [...allCases.entries()].filter(([index, item]) => index === state.case ||
    (caseIsIn(item, state.view) && isInWindow(item) && (item.kind !== "request" || state.window) &&
     (item.kind === "all" ? services.length > 1 : (item.service ?? service) === service)));
  byId("cases").replaceChildren(...listed.map(([index, item]) => {
    const place = item.kind === "all" ? ` on ${services[item.service ?? 0].address}` : "";
    return pressed(button("chip", () => pickCase(index),
      html("span", "", item.title + place), html("b", "", caseLength(item))),
    `case-${index}`, index === state.case);
  }));
  const isPath = state.view === "path";
  byId("path").hidden = !listed.length && !isPath;
  byId("path-title").textContent = isPath ? "The critical path" :
    state.view === "request" ? "Requests in detail" : "The longest waits";
}

/** @param {Case} item */
function describeWaterfall(item) {
  const which = item.kind === "wait" ? "This wait" : item.count === 1 ? "This request" :
    item.kind === "all" || item.kind === "typical" ? "The median one" : "The longest of them";
  const origin =
    item.time ? ` came at ${item.time}${item.peer ? ` from ${item.peer}` : ""}, and` : "";
  const took = item.kind === "open" ? "had been open for" : "took";
  return `${which}${origin} ${took} ${formatDuration(item.ns)}.`;
}
