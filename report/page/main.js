// Sets up the controls. Whenever one changes, the lines are chosen and drawn again.
"use strict";

const noLines = unpackLines([]);
const flame = new Flame(makeTree(noLines, []));

function chosenView() {
  const name = /** @type {HTMLInputElement} */ (byId("views").querySelector(":checked")).value;
  return report.views.find((view) => view.name === name) ?? report.views[0];
}

/** @param {Detail} detail */
function chosenLines(detail) {
  return unpackLines(byId("idle").checked ? [detail.busy, detail.idle] : [detail.busy]);
}

/** @param {Lines} lines */
function drawLegend(lines) {
  const seen = new Uint8Array(allBoxes.length);
  const size = lines.starts[lines.values.length];
  for (let at = 0; at < size; at++) seen[lines.boxes[at]] = 1;
  const roles = new Set(allBoxes.filter((_, id) => seen[id]).map((box) => box.role));
  const inverted = byId("inverted").checked;
  byId("legend").replaceChildren(...report.roles
    .filter((role) => role.legend && roles.has(role.name))
    .map((role) => html("li", "", html("i", `swatch ${role.name}`),
      inverted && role.name === "waker" ? "thread held up" : role.legend)));
}

/**
 * Says how much of the time is in chains that lost their middle to the budget.
 * @param {Lines} lines
 */
function drawShortenedNote(lines) {
  const found = linesWith(lines, allBoxes.map(standsForHops));
  const share = formatShare(sum(found.map((line) => lines.values[line])), sum(lines.values));
  byId("shortened").hidden = !found.length;
  byId("shortened-share").textContent = share;
}

let shownLines = noLines;

/** @param {boolean} linesChanged */
function applySearch(linesChanged) {
  const text = byId("search").value.toLowerCase();
  const only = byId("only").checked;
  const matches = text ? allBoxes.map((box) => box.name.toLowerCase().includes(text)) : null;
  const found = matches ? linesWith(shownLines, matches) : null;
  flame.matches = matches;
  if (linesChanged || only) {
    flame.show(makeTree(shownLines, (only && found) || shownLines.values.keys()));
  } else {
    flame.draw();
  }
  const value = sum((found ?? []).map((line) => shownLines.values[line]));
  const share = formatShare(value, sum(shownLines.values));
  byId("found").textContent = !found ? "" : value ? `${formatValue(value)} (${share})` : "no match";
}

function applyView() {
  const view = chosenView();
  const detail = (byId("full").checked && view.full) || view.brief;
  const inverted = byId("inverted").checked;
  const idle = sum(detail.idle.values);
  shownLines = inverted ? invertLines(chosenLines(detail)) : chosenLines(detail);

  byId("about").textContent = !inverted ? view.about :
    "Read down from each cause: the thread where the chain ends, its stack from the innermost " +
    "call outward, then each thread that it held up.";
  byId("idle-total").textContent = idle ? `(${formatValue(idle)})` : "(none)";
  byId("empty").hidden = shownLines.values.length > 0;
  byId("empty").textContent =
    idle ? "All waits here are idle. Tick “Idle waits” to see them." : "This view is empty.";
  drawLegend(shownLines);
  drawShortenedNote(shownLines);
  applySearch(true);
}

/** @param {string} name */
function searchFor(name) {
  byId("search").value = name;
  applySearch(false);
  byId("where").scrollIntoView();
  flame.element.focus({ preventScroll: true });
}

function applyGraph() {
  const view = report.views[0];
  drawGraph(chosenLines(view.brief), searchFor);
}

function makeControls() {
  for (const view of report.views) {
    const input = Object.assign(document.createElement("input"),
      { type: "radio", name: "view", value: view.name, checked: view.name === report.start.view });
    byId("views").append(html("label", "", input, html("span", "", view.label)));
  }
  byId("views").hidden = report.views.length < 2;
  byId("full").checked = report.start.full;
  byId("full-switch").hidden = !report.views.some((view) => view.full);
  const first = chosenView().brief;
  byId("idle").checked = report.start.idle || !first.busy.values.length;
  byId("idle-switch").hidden = !report.views.some((view) => view.brief.idle.values.length);

  for (const id of ["views", "full", "inverted", "idle"]) {
    byId(id).addEventListener("change", applyView);
  }
  byId("idle").addEventListener("change", applyGraph);
  byId("only").addEventListener("change", () => applySearch(true));
  byId("search").addEventListener("input", () => applySearch(false));
  byId("search").addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    flame.element.focus({ preventScroll: true });
    flame.selectMatch();
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === byId("search")) return;
    event.preventDefault();
    byId("search").focus();
    byId("search").select();
  });
  window.addEventListener("resize", () => flame.draw());
}

document.title = `${report.title} · wakechain`;
byId("title").textContent = report.title;
byId("subtitle").textContent = report.subtitle;
byId("notes").append(...report.notes.map((note) => html("li", "", note)));
drawExplanation();
makeControls();
applyView();
applyGraph();
