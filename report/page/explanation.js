// Draws the answer: a sentence, the largest causes as bars, and the text of `wakechain explain`.
"use strict";

/**
 * The parts of `wakechain explain --json` that the page uses.
 * @typedef {{kind: string, thread: string, stack: string[], ns: number, text: string}} Cause
 * @typedef {{mode: string, summary: string, total_ns: number, causes: Cause[]}} Explanation
 */

const MAX_CAUSES = 6;

/** @type {Record<string, string>} */
const roleOfKind = { cpu: "cpu", runqueue: "runnable", unknown: "unknown" };

/**
 * @param {Pick<Cause, "kind" | "ns" | "text">} cause
 * @param {number} total
 */
function drawCause({ kind, ns, text }, total) {
  const bar = html("i", roleOfKind[kind] ?? "interrupt");
  bar.style.width = `${100 * ns / total}%`;
  return html("li", "",
    html("b", "share", formatShare(ns, total)),
    html("span", "bar", bar),
    html("span", "time quiet", formatDuration(ns)),
    html("span", "what", text));
}

function drawExplanation() {
  if (!report.explanation) return;
  const { mode, summary, total_ns: total, causes } = report.explanation;
  const shown = causes.slice(0, MAX_CAUSES).filter((cause) => cause.ns >= total / 200);
  const rest = total - sum(shown.map((cause) => cause.ns));
  byId("why").hidden = false;
  byId("summary").textContent = summary;
  byId("why-about").hidden = !causes.length;
  byId("why-about").textContent = mode === "command" ?
    `The command's ${formatDuration(total)}, by what its end was waiting for at each moment:` :
    `All threads' ${formatDuration(total)} of waiting, by where its chains end:`;
  byId("causes").append(...shown.map((cause) => drawCause(cause, total)));
  if (rest >= total / 200 && rest > 0) {
    byId("causes").append(drawCause({ kind: "unknown", ns: rest, text: "smaller causes" }, total));
  }
  byId("explanation").textContent = report.explanation_text;
}
