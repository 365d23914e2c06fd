// The strip of the whole recording: latencies, and time by cause. Dragging over it sets the window.
"use strict";

const STRIP = { heading: 22, latencies: 84, causes: 64, axis: 22 };

/**
 * @param {Lines} lines
 * @param {Mask[]} masks
 * @param {number[]} coloured causes
 * @returns {Float64Array[]} by colour, of which 0 is for all other causes, and then by bin
 */
function timeByColour(lines, masks, coloured) {
  const colours = allTags.map((tag) => coloured.indexOf(tag.cause) + 1);
  const sums = [0, ...coloured].map(() => new Float64Array(report.trace?.bins.count ?? 0));
  const counts = masked(new Float64Array(lines.count).fill(1), ...masks);
  for (let line = 0; line < lines.count; line++) {
    const byBin = sums[colours[lines.tags[line]]];
    for (let at = lines.timeStarts[line]; counts[line] && at < lines.timeStarts[line + 1]; at++) {
      byBin[lines.timeBins[at]] += lines.timeValues[at];
    }
  }
  return sums;
}

class Strip {
  /** @param {Trace} trace */
  constructor(trace) {
    this.trace = trace;
    this.element = byId("strip");
    this.width = 1;
    this.height = 1;
    this.shade = svg("g", { class: "shade" });
    /** @type {(bin: number, x: number, y: number) => (Node | string)[]} */
    this.describe = () => [];
    /** @type {number | null} the bin in which a drag began */
    this.anchor = null;

    this.element.addEventListener("pointerdown", (event) => {
      if (event.button || /** @type {Element} */ (event.target).closest(".dot")) return;
      this.element.setPointerCapture(event.pointerId);
      this.anchor = this.binAt(event);
      this.drawShade(this.draggedTo(event));
    });
    this.element.addEventListener("pointermove", (event) => {
      const span = this.draggedTo(event);
      if (span) this.drawShade(span);
      const { x, y } = this.element.getBoundingClientRect();
      const isOnDot = /** @type {Element} */ (event.target).closest(".dot");
      showTip(event, ...span ? [windowText(span)] : isOnDot ? [isOnDot.ariaLabel ?? ""] :
        this.describe(this.binAt(event), event.clientX - x, event.clientY - y));
    });
    this.element.addEventListener("pointerup", (event) => {
      const span = this.draggedTo(event);
      this.anchor = null;
      if (span) this.choose(span);
    });
    this.element.addEventListener("pointercancel", () => {
      this.anchor = null;
      this.drawShade(state.window);
    });
    this.element.addEventListener("pointerleave", (event) => showTip(event));
    this.element.addEventListener("keydown", (event) => this.onKey(event));
  }

  /** @param {number} ns */
  x(ns) {
    const { from_ns: from, to_ns: to } = this.trace;
    return Math.min(Math.max((ns - from) / (to - from || 1), 0), 1) * this.width;
  }

  /** @param {number} x */
  timeAt(x) {
    return this.trace.from_ns + x / this.width * (this.trace.to_ns - this.trace.from_ns);
  }

  /** @param {MouseEvent} event */
  binAt(event) {
    const { start_ns: start, ns, count } = this.trace.bins;
    const time = this.timeAt(event.clientX - this.element.getBoundingClientRect().x);
    return Math.min(Math.max(Math.floor((time - start) / ns), 0), count - 1);
  }

  /**
   * @param {MouseEvent} event
   * @returns {State["window"]}
   */
  draggedTo(event) {
    if (this.anchor === null) return null;
    const bin = this.binAt(event);
    return [Math.min(this.anchor, bin), Math.max(this.anchor, bin) + 1];
  }

  /**
   * A case that has its own time would leave nothing of a window elsewhere.
   * @param {State["window"]} span
   */
  choose(span) {
    change({ window: span, case: state.case >= 0 && isDated(allCases[state.case]) ? -1 :
      state.case });
    this.drawShade(state.window);
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (event.altKey || (!step && event.key !== "Escape")) return;
    event.preventDefault();
    if (!step) return change({ window: null });
    const count = this.trace.bins.count;
    if (!state.window) return this.choose(step > 0 ? [0, 1] : [count - 1, count]);
    const [first, end] = [state.window[0] + (event.shiftKey ? 0 : step), state.window[1] + step];
    if (first >= 0 && first < end && end <= count) this.choose([first, end]);
  }

  /** @param {State["window"]} span */
  drawShade(span) {
    this.shade.replaceChildren();
    if (!span) return;
    const [left, right] = span.map((bin) => this.x(binStart(bin)));
    const outside =
      rectangle(0, left, 0, this.height) + rectangle(right, this.width, 0, this.height);
    this.shade.append(svg("path", { d: outside }),
      svg("rect", { x: left, y: 1, width: Math.max(right - left, 1), height: this.height - 1 }));
  }

  /**
   * Bars reach the longest request that began there, and are solid up to the median.
   * @param {number} service
   */
  drawLatencies(service) {
    const { address, latencies } = this.trace.services[service];
    const { start_ns: start, fine_ns: ns } = this.trace.bins;
    const most = Math.max(1, ...latencies.map((row) => row[3]));
    const base = STRIP.heading + STRIP.latencies;
    const scale = (STRIP.latencies - 6) / most;
    /** @param {2 | 3} column */
    const bars = (column) => latencies.map((row) => {
      const [left, right] = [row[0], row[0] + 1].map((bin) => this.x(start + bin * ns));
      const height = Math.max(row[column] * scale, 1);
      return rectangle(left, Math.max(right - 1, left + 1), base - height, height);
    }).join("");
    const dots = [...allCases.entries()]
      .filter(([, item]) => item.service === service && isDated(item) && item.ns >= most / 20)
      .map(([index, item]) => {
        const bin = Math.floor((item.waterfall.start_ns - start) / ns);
        const cx = Math.min(Math.max(this.x(start + (bin + 0.5) * ns), 6), this.width - 6);
        return pickable(svg("circle", {
          class: "dot", cx, cy: base - item.ns * scale, r: 5.5,
          "aria-label": `${item.title}: ${caseLength(item)}. Click for its waterfall.`,
        }), `dot-${index}`, state.case === index, () => pickCase(index));
      });
    const heading = `Latency on ${address}: median (solid) and longest (pale), up to ` +
      `${formatDuration(most)}. Dots are the slowest.`;
    return {
      bars: svg("g", {}, svg("path", { class: "longest", d: bars(3) }),
        svg("path", { class: "median", d: bars(2) })),
      labels: svg("g", {}, svg("text", { x: 0, y: 14 }, heading), ...dots),
    };
  }

  /**
   * A bar's height is its time for the length of its bin: how many waited at once, on average.
   * @param {Selected} selected
   * @param {number} top
   */
  drawCauses(selected, top) {
    const { lines, counted, masks, view } = selected;
    const coloured = colouredCauses(selected);
    const all =
      once(`strip ${lines.key} ${!counted}`, () => timeByColour(lines, [counted], coloured));
    const chosen = masks.length ? timeByColour(lines, [counted, ...masks], coloured) : all;
    /** @param {number} bin */
    const lengthOf = (bin) => binStart(bin + 1) - binStart(bin) || 1;
    const most =
      Math.max(...all[0].map((_, bin) => sum(all.map((row) => row[bin])) / lengthOf(bin)));
    /** @type {(sums: Float64Array[], className: string) => SVGElement} */
    const stack = (sums, className) => {
      const tops = all[0].map(() => top + STRIP.heading + STRIP.causes);
      const order = [...coloured.map((_, rank) => rank + 1), 0];
      return svg("g", { class: className }, ...order.map((colour) => {
        const bars = [...sums[colour]].map((value, bin) => {
          const height = value && value / lengthOf(bin) / most * STRIP.causes;
          tops[bin] -= height;
          const [left, right] = [bin, bin + 1].map((border) => this.x(binStart(border)));
          return value ? rectangle(left, right, tops[bin], height) : "";
        });
        return svg("path", { class: `cause-${colour}`, d: bars.join("") });
      }));
    };
    const who = view.name === "request" ? "requests" : "threads";
    const heading = `${view.label}, by cause${masks.length ? " (pale is not selected)" : ""}` +
      (view.name === "path" ? "" : `: up to ${Number(most.toPrecision(2))} ${who} at once`);
    return {
      bars: svg("g", {}, ...masks.length ? [stack(all, "unselected")] : [], stack(chosen, "")),
      labels: svg("text", { x: 0, y: top + 16 }, heading),
      /** @param {number} bin */
      describe: (bin) =>
        [html("b", "", windowText([bin, bin + 1])), ...chosen.flatMap((row, colour) =>
        row[bin] ? html("p", "", html("i", `swatch cause-${colour}`), ` ${formatValue(row[bin])} `,
          causeTexts.get(coloured[colour - 1]) ?? "other causes") : [])],
    };
  }

  /**
   * @param {number} service
   * @param {number} x
   */
  describeLatencies(service, x) {
    const { start_ns: start, fine_ns: ns } = this.trace.bins;
    const bin = Math.floor((this.timeAt(x) - start) / ns);
    const row = this.trace.services[service].latencies.find((other) => other[0] === bin);
    if (!row) return [];
    return [html("b", "", `At ${formatSeconds(start + bin * ns)} s`), html("p", "",
      `${formatCount(row[1], "request")} began within ${formatDuration(ns)}: ` +
      `median ${formatDuration(row[2])}, longest ${formatDuration(row[3])}`)];
  }

  /** @param {Selected} selected */
  draw(selected) {
    const service = allCases[state.case]?.service ?? 0;
    const hasLatencies = Boolean(this.trace.services[service]?.latencies.length);
    const top = hasLatencies ? STRIP.heading + STRIP.latencies : 0;
    this.height = top + STRIP.heading + STRIP.causes;
    const causes = this.drawCauses(selected, top);
    const parts = hasLatencies ? [this.drawLatencies(service), causes] : [causes];
    this.describe = (bin, x, y) =>
      y < top ? this.describeLatencies(service, x) : causes.describe(bin);
    this.drawShade(state.window);
    this.element.replaceChildren(svg("svg", { width: this.width, height: this.height + STRIP.axis },
      drawAxis(this.trace.from_ns, this.trace.to_ns, this.width, this.height),
      ...parts.map((part) => part.bars), this.shade, ...parts.map((part) => part.labels)));
  }
}
