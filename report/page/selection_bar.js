// Says in words what is selected and what its total is a sum of, and lets each part be cleared.
"use strict";

/** @param {number} ns since the start of the trace */
function formatSeconds(ns) {
  return `${Number((ns / 1e9).toFixed(9))}`;
}

/** @param {[number, number]} span of bins */
function windowText(span) {
  const [from, to] = span.map((bin) => Number((binStart(bin) / 1e9).toPrecision(6)));
  return `from ${from} to ${to} s`;
}

/** @param {Arrows} arrows */
function whoText(arrows) {
  const [first, second] = state.who.map((vertex) => arrows.boxOf(vertex));
  if (second) return `${first.name} waiting for ${boxLabel(second)}`;
  return `chains ${endRoles.has(first.role) ? "that end in" : "through"} ${boxLabel(first)}`;
}

/**
 * @param {Selected} selected
 * @returns {[string, Partial<State>][]} each part in words, and the change that clears it
 */
function selectionParts({ arrows, top }) {
  /** @type {[string | false | null | 0, Partial<State>][]} */
  const parts = [
    [state.window && windowText(state.window), { window: null }],
    [state.case >= 0 && allCases[state.case].title, { case: -1 }],
    [state.cause && `cause: ${causeTexts.get(state.cause)}`, { cause: 0 }],
    [state.who.length && whoText(arrows), { who: [] }],
    [top.parent && `under the box ${boxLabel(top.box)}`, { zoom: [], skip: 0 }],
    [state.only && state.search.trim() && `matching ${state.search.trim()}`, { only: false }],
  ];
  return parts.flatMap(([text, clear]) => text ? [[text, clear]] : []);
}

/** @param {Selected} selected */
function drawSelectionBar(selected) {
  const { total, viewTotal, view } = selected;
  const parts = selectionParts(selected);
  byId("total").textContent = formatValue(total);
  byId("total-about").textContent = !parts.length ? view.counts :
    `selected: ${formatShare(total, viewTotal)} of the ${formatValue(viewTotal)} ${view.counts}`;
  byId("parts").replaceChildren(...parts.map(([text, clear]) => {
    const chip = button("chip", () => change(clear), html("span", "", text), html("b", "", "×"));
    chip.title = `Clear: ${text}`;
    return chip;
  }));
  byId("clear").hidden = !parts.length;
  byId("idle-total").textContent =
    `(${selected.idleTotal ? formatValue(selected.idleTotal) : "none"})`;

  byId("empty").hidden = total > 0;
  byId("empty").textContent = viewTotal ? "None of this view's time is in the selection." :
    selected.idleTotal ? "All waits here are idle. Tick “Idle waits” to see them." :
      "This view is empty.";
}
