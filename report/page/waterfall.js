// Draws a waterfall: a row for each thread on a path, coloured by what it did, with its wakes.
"use strict";

const WATERFALL = { row: 26, bar: 18, axis: 22, letter: 6.6 };
const PHASES = [
  { role: "all", title: "being served" },
  { role: "queued", title: "queued, not read yet" },
  { role: "queued", title: "in the accept queue" },
];
const CLIENT_PHASE = { role: "wake", title: "waiting for its client, which is not latency" };
const STATE_WORDS = {
  sleep: "waiting for another thread",
  cpu: "running",
  runnable: "runnable, but no CPU",
  interrupt: "waiting for a timer or device",
  unknown: "not known",
};

/**
 * @typedef {object} Slice its times count from the start of the waterfall
 * @property {number} start
 * @property {number} end
 * @property {string} role
 * @property {string} title
 * @property {number[]} [texts] a detail, and then frames from the leaf
 * @property {boolean} [isMixed] it stands for several short ones, and tells of the longest
 * @property {string} [who] in the row of other threads
 *
 * @typedef {{name: string, own: number, slices: Slice[]}} Row
 */

/**
 * @param {Waterfall} waterfall
 * @returns {Row[]}
 */
function unpackRows(waterfall) {
  const { doings, texts } = /** @type {Trace} */ (report.trace);
  const rows = waterfall.rows.map(({ name, own_ns: own, slices: packed }) => {
    const numbers = unpack(packed);
    /** @type {Slice[]} */
    const slices = [];
    for (let at = 0, end = 0; at < numbers.length; at += 4) {
      const [role, title, ...rest] = doings[(numbers[at + 2] >> 1) - 1];
      const start = end + numbers[at];
      end = start + numbers[at + 1];
      slices.push({
        start, end, role: report.roles[role].name, title: texts[title], texts: rest,
        isMixed: Boolean(numbers[at + 2] & 1), who: texts[numbers[at + 3]],
      });
    }
    return { name, own, slices };
  });
  const phases = waterfall.phases?.flatMap(([phase, start, end], index, all) => {
    const gap = { start: all[index - 1]?.[2] ?? 0, end: start, ...CLIENT_PHASE };
    return [...gap.start < start ? [gap] : [], { start, end, ...PHASES[phase] }];
  });
  return phases ? [...rows, { name: "the request", own: 0, slices: phases }] : rows;
}

/**
 * @param {Row} row
 * @param {Slice} slice
 */
function describeSlice(row, slice) {
  const [detail, ...frames] = (slice.texts ?? []).map((text) => report.trace?.texts[text] ?? "");
  const length = formatDuration(slice.end - slice.start);
  return [html("b", "", slice.who || row.name),
    html("p", "", html("i", `swatch ${slice.role}`),
      ` ${length}${slice.isMixed ? " of short spells, the longest" : ""} ${slice.title}`),
    html("p", "quiet", detail ?? ""),
      html("ol", "", ...frames.map((frame) => html("li", "", frame)))];
}

/**
 * Neighbours that read the same get one label, where there is room for it.
 * @param {Slice[]} slices
 * @param {(time: number) => number} x
 * @param {number} y
 */
function drawSliceLabels(slices, x, y) {
  const labels = [];
  for (let first = 0, last = 0; first < slices.length; first = ++last) {
    const { start, role, title, who } = slices[first];
    while (slices[last + 1]?.start === slices[last].end && slices[last + 1].title === title &&
      slices[last + 1].who === who) last++;
    const room = Math.floor((x(slices[last].end) - x(start) - 8) / WATERFALL.letter);
    const letters = [...who || title];
    if (room < 7) continue;
    labels.push(svg("text", { class: role, x: x(start) + 4, y },
      letters.length > room ? `${letters.slice(0, room - 1).join("")}…` : letters.join("")));
  }
  return labels;
}

/**
 * @param {number} x
 * @param {number} from the place of the waker's row
 * @param {number} to
 */
function drawWake(x, from, to) {
  const down = Math.sign(to - from);
  const tip = (to + 0.5) * WATERFALL.row - down * WATERFALL.bar / 4;
  return svg("path", {
    class: "wake-arrow",
    d: `M${x} ${(from + 0.5) * WATERFALL.row}V${tip}l-3 ${-6 * down}h6l-3 ${6 * down}`,
  });
}

/**
 * @param {Waterfall} waterfall
 * @param {Row[]} all its rows
 * @param {number[]} times the part to show, from its own start
 * @param {number} origin what its axis adds to those
 * @param {number} width
 */
function drawRows(waterfall, all, [from, to], origin, width) {
  const inOrder = waterfall.phases ? [...all.slice(-1), ...all.slice(0, -1)] : all;
  const rows =
    inOrder.filter((row) => row.slices.some(({ start, end }) => start < to && end > from));
  /** @param {number} time */
  const x = (time) => Math.min(Math.max((time - from) / (to - from || 1), 0), 1) * width;
  const height = rows.length * WATERFALL.row;
  /** @type {Map<string, string>} */
  const paths = new Map();
  const labels = rows.flatMap((row, place) => {
    const top = place * WATERFALL.row + (WATERFALL.row - WATERFALL.bar) / 2;
    const slices = row.slices.filter(({ start, end }) => start < to && end > from);
    for (const { start, end, role } of slices) {
      paths.set(role, (paths.get(role) ?? "") +
        rectangle(x(start), Math.max(x(end), x(start) + 0.4), top, WATERFALL.bar));
    }
    return drawSliceLabels(slices, x, top + 13);
  });
  const wakes = waterfall.wakes.flatMap(([time, ...ends]) => {
    const [waker, woken] = ends.map((end) => rows.indexOf(all[end]));
    const isShown = time >= from && time <= to && Math.min(waker, woken) >= 0 && waker !== woken;
    return isShown ? drawWake(x(time), waker, woken) : [];
  });
  const picture = svg("svg", { width, height: height + WATERFALL.axis },
    drawAxis(origin + from, origin + to, width, height),
    ...[...paths].map(([role, d]) => svg("path", { class: role, d })), ...labels, ...wakes);
  picture.addEventListener("pointerleave", (event) => showTip(event));
  picture.addEventListener("pointermove", (event) => {
    const { left, top } = picture.getBoundingClientRect();
    const row = rows[Math.floor((event.clientY - top) / WATERFALL.row)];
    /** @param {number} slack in pixels */
    const near = (slack) => row?.slices.find(({ start, end }) => start < to && end > from &&
      x(start) - slack <= event.clientX - left && event.clientX - left <= x(end) + slack);
    const slice = near(0) ?? near(2);
    showTip(event, ...slice ? describeSlice(row, slice) : []);
  });
  byId("waterfall-plot").replaceChildren(picture);
  byId("waterfall-legend").replaceChildren(...Object.entries(STATE_WORDS)
    .filter(([role]) => paths.has(role))
    .map(([role, words]) => html("li", "", html("i", `swatch ${role}`), words)),
  ...wakes.length ? [html("li", "", "↑↓ a wake")] : []);
  return rows;
}

let drawnWaterfall = "";

/** @param {number} width */
function drawWaterfall(width) {
  const item = state.view === "path" ? undefined : allCases[state.case];
  const waterfall = state.view === "path" ? report.trace?.waterfall : item?.waterfall;
  const span = item ? null : state.window;
  const key = `${state.view === "path"} ${state.case} ${span} ${width}`;
  if (key === drawnWaterfall) return;
  drawnWaterfall = key;
  byId("waterfall").hidden = !waterfall;
  const what = item ? describeWaterfall(item) :
    "What the command's end was waiting for at each moment.";
  byId("path-about").textContent = !waterfall ? "Pick one to see whom it waited for, and when." :
    `${what} Point at a bar for its stack.` +
    (span ? "" : " The figures say for how long each thread was itself the cause.");
  if (!waterfall) return;
  const all = once(`rows ${state.view === "path"} ${state.case}`, () => unpackRows(waterfall));
  const times = span?.map((bin) => binStart(bin) - waterfall.start_ns) ?? [0, waterfall.ns];
  const rows = drawRows(waterfall, all, times, item ? 0 : waterfall.start_ns, width);
  byId("waterfall-names").replaceChildren(...rows.map(({ name, own }) => {
    const element = html("li", "", html("span", "", html("bdi", "", name)),
      html("b", "", own && !span ? formatDuration(own) : ""));
    element.title = name;
    return element;
  }));
}
