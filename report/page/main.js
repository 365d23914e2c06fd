// Sets up the controls, and draws everything again whenever the state changes.
"use strict";

const SWITCHES = /** @type {const} */ (["full", "idle", "inverted", "only"]);

const flame = new Flame();
const strip = report.trace && new Strip(report.trace);
let waterfallWidth = 100;

/**
 * Says how much of the time is in chains that lost their middle to the budget.
 * @param {Selected} selected
 */
function drawShortenedNote({ tree, values, total }) {
  const found = once(`shortened ${state.view} ${state.full}`,
    () => maskOf(findInLines(tree.lists, boxFlags(standsForHops))));
  const value = totalOf(values, found);
  byId("shortened").hidden = !value;
  byId("shortened-share").textContent = formatShare(value, total);
}

/** @param {Selected} selected */
function drawControls({ view }) {
  byId(`view-${view.name}`).checked = true;
  for (const id of SWITCHES) byId(id).checked = state[id];
  if (byId("search").value !== state.search) byId("search").value = state.search;
  byId("about").textContent = !state.inverted ? view.about : !areChains ?
    "Read down from each innermost function to its callers." :
    "Read down from each cause: the thread where the chain ends, its stack from the innermost " +
    "call outward, then each thread that it held up.";
}

/** What the user is working in stays where it is on the screen, and keeps the focus. */
function draw() {
  const focus = document.activeElement;
  const anchor = focus?.closest("section");
  const top = anchor?.getBoundingClientRect().top ?? 0;

  const selected = new Selected(state);
  drawControls(selected);
  drawSelectionBar(selected);
  strip?.draw(selected);
  drawCases();
  drawWaterfall(waterfallWidth);
  drawCauses(selected);
  drawGraph(selected);
  drawShortenedNote(selected);
  drawFound(selected);
  flame.draw(selected);

  byId("tip").hidden = true;
  if (focus?.id && !focus.isConnected) byId(focus.id)?.focus({ preventScroll: true });
  if (anchor && !anchor.hidden) window.scrollBy(0, anchor.getBoundingClientRect().top - top);
}

function measure() {
  flame.width = Math.max(flame.element.clientWidth, 100);
  if (strip) strip.width = flame.width;
  const names = Math.round(Math.min(flame.width * 0.32, 440));
  byId("waterfall-names").style.width = `${names}px`;
  waterfallWidth = flame.width - names;
}

function drawHeading() {
  document.title = `${report.title} · wakechain`;
  byId("title").textContent = report.title;
  byId("subtitle").textContent = report.subtitle;
  byId("filters").hidden = !report.filters;
  byId("filters-text").textContent = report.filters;
  byId("notes").append(...report.notes.map((note) => html("li", "", note)));
  byId("answer").hidden = byId("when").hidden = !report.trace;
  byId("summary").textContent = report.summary ?? "";
  byId("explanation").textContent = report.explanation_text ?? "";
  if (!areChains) {
    byId("inverted-words").textContent = "Innermost function first";
    byId("where-title").textContent = "Flame graph";
  }
  if (!report.trace) return;
  const { clock, bins } = report.trace;
  byId("when-about").textContent = `${clock ? `0 s is ${clock}. ` : ""}Drag to narrow all that ` +
    `follows to a window, in steps of ${formatDuration(bins.ns).replace(/\.0+ /, " ")}.`;
}

function makeControls() {
  for (const { name, label } of report.views) {
    const input = Object.assign(document.createElement("input"),
      { type: "radio", name: "view", id: `view-${name}` });
    input.addEventListener("change", () => change({ view: name }));
    byId("views").append(html("label", "", input, html("span", "", label)));
  }
  byId("views").hidden = report.views.length < 2;
  byId("full-switch").hidden = !report.sets.some((set) => set.full);
  byId("idle-switch").hidden = !areChains || !allTags.some((tag) => tag.isIdle);
  for (const id of SWITCHES) {
    byId(id).addEventListener("change", () => change({ [id]: byId(id).checked }));
  }
  byId("clear").addEventListener("click", () => change(NO_SELECTION));
  byId("search").addEventListener("input", () => change({ search: byId("search").value }));
  byId("search").addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    flame.element.focus({ preventScroll: true });
    flame.pointAtMatch();
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === byId("search")) return;
    event.preventDefault();
    byId("search").focus();
    byId("search").select();
  });
  new ResizeObserver(() => {
    if (Math.max(flame.element.clientWidth, 100) === flame.width) return;
    measure();
    requestAnimationFrame(() => flame.keepCursorOver(draw));
  }).observe(flame.element);
}

/** Unpacks the other views while nothing else goes on, so that a switch need not wait for that. */
function prepareViews() {
  const steps = [state.full, !state.full].flatMap((full) => report.views.flatMap((view) => [
    () => routesOf(linesOf(view, full)),
    () => {
      const tree = treeOf(view, full, false);
      const placer = new Placer(tree, wholeValues(linesOf(view, full)));
      placer.place(placer.ancestors(tree.root, 0), LEAST_PIXELS / flame.width);
    },
    () => treeOf(view, full, true),
  ]));
  const next = () => {
    steps.shift()?.();
    if (steps.length) setTimeout(next, 10);
    else document.body.dataset.prepared = "";
  };
  setTimeout(next, 200);
}

drawHeading();
makeControls();
measure();
draw();
prepareViews();
