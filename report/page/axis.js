// Time axes, for the strip and the waterfall.
"use strict";

const TICK_PIXELS = 110;

/**
 * Draws ticks at round times, from y = 0 down to `height`, with their labels beneath.
 * @param {number} from in nanoseconds
 * @param {number} to
 * @param {number} width
 * @param {number} height
 */
function drawAxis(from, to, width, height) {
  const least = Math.max((to - from) * TICK_PIXELS / width, 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  const [size, unit] = to >= 1e9 ? [1e9, "s"] : to >= 1e6 ? [1e6, "ms"] : [1e3, "µs"];
  const axis = svg("g", { class: "axis", "aria-hidden": "true" });
  for (let time = Math.ceil(from / step) * step; time <= to && to > from; time += step) {
    const x = (time - from) / (to - from) * width;
    const anchor = x < 30 ? "start" : x > width - 30 ? "end" : "middle";
    axis.append(svg("line", { x1: x, x2: x, y1: 0, y2: height + 4 }),
      svg("text", { x, y: height + 17, "text-anchor": anchor },
        `${Number((time / size).toFixed(9))} ${unit}`));
  }
  return axis;
}
