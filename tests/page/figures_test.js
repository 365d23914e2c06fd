// usage: node figures_test.js CAPTURE [PATTERN]
//
// Draws the page of any capture, and checks its figures against `collapse` and `explain`. PATTERN
// must match the name of a row in the waterfall that the page opens with.
"use strict";

const { deepStrictEqual: same, match, ok } = require("assert");
const { execFileSync } = require("child_process");
const { withBrowser } = require("./browser.js");

const [capture, pattern] = process.argv.slice(2);

const wakechain = (verb, ...options) => execFileSync("wakechain", [verb, capture, ...options],
  { encoding: "utf8", maxBuffer: Infinity, stdio: ["ignore", "pipe", "ignore"] });
const explain = (...options) => JSON.parse(wakechain("explain", "--json", ...options));
const selectedNs = (browser) => browser.evaluate("flame.selected.total");
const spelled = (browser, times) => browser.evaluate(`[${times}].map(formatDuration)`);

function addUp(pairs) {
  const sums = new Map();
  for (const [key, ns] of pairs) sums.set(key, (sums.get(key) ?? 0) + ns);
  return sums;
}

async function windowOptions(browser) {
  const fields = new URLSearchParams(await browser.evaluate("location.hash.slice(1)"));
  return fields.has("to") ? ["--from", fields.get("from"), "--to", fields.get("to")] : [];
}

/** Each row has the time of a cause, and selects just that. */
async function checkRows(browser, causes, withWords) {
  const times = await browser.texts("#causes [aria-pressed] .time");
  const expected = causes.slice(0, times.length);
  ok(times.length > 0);
  same(times, await spelled(browser, expected.map((cause) => cause.ns)));
  if (withWords) ok((await browser.texts("#causes .what"))[0].startsWith(expected[0].text));
  for (const [index, cause] of expected.slice(0, 3).entries()) {
    await browser.click(`#causes li:nth-child(${index + 1}) .bar`);
    same(await selectedNs(browser), cause.ns);
    same(await browser.texts("#detail b"), [times[index]]);
  }
  await browser.click("#causes [aria-pressed=true]");
}

async function checkAnswer(browser) {
  const answer = explain();
  same(await browser.texts("#summary"), [answer.summary]);
  const band = answer.answer.band && [answer.requests[0][answer.answer.band]].flat()[0];
  if (!band && answer.answer.kind === "busy") return;
  same(await selectedNs(browser), band?.ns ?? answer.total_ns);
  await checkRows(browser, (band ?? answer).causes, true);
  if (pattern) match((await browser.texts("#waterfall-names li")).join("\n"), new RegExp(pattern));
  const [second] = answer.requests[0]?.worst.slice(1) ?? [];
  if (!band || !second) return;
  const first = await browser.evaluate("allCases.findIndex((item) => item.kind === 'stall')");
  await browser.click(`#case-${first + 1}`);
  same(await selectedNs(browser), second.ns);
  await browser.click("#clear");
}

async function checkGraph(browser) {
  for (const kind of [".vertex", ".amount"]) {
    for (const title of (await browser.texts(`#graph ${kind} title`)).slice(0, 3)) {
      await browser.click(`#graph ${kind}`, title);
      const figure = title.slice(title.lastIndexOf(": ") + 2);
      same(await browser.texts("#total, #detail b"), [figure, figure]);
      await browser.click("#graph [aria-pressed=true]");
    }
  }
}

/**
 * Only totals can be the same where a budget has shortened chains, and where nothing ended a wait:
 * a page goes on through its holder.
 */
async function checkLines(browser, view, options) {
  const isShortened = !await browser.evaluate("document.getElementById('shortened').hidden");
  const lines = wakechain("collapse", "--join-retries", "--unit", "ns", "--view", view, ...options,
    ...isShortened ? ["--depth", "1"] : []).split("\n").filter(Boolean);
  const unended = lines.flatMap((line) => line.match(/^(.*;)\[never woken\] /)?.[1] ?? []);
  const key = (frames) => isShortened ? frames[0] :
    unended.find((start) => frames.join(";").startsWith(start)) ?? frames.join(";");
  const expected = lines.map((line) => {
    const space = line.lastIndexOf(" ");
    return [key(line.slice(0, space).split(";").filter((frame) => frame !== "--")),
      Number(line.slice(space))];
  });
  const shown = await browser.evaluate(`{
    const { tree: { lists: { boxes, starts } }, values } = flame.selected;
    [...values.keys()].filter((line) => values[line]).map((line) =>
      [[...boxes.subarray(starts[line], ${isShortened} ? starts[line] + 1 : starts[line + 1])]
        .map((id) => allBoxes[id].name), values[line]]);
  }`);
  same(addUp(shown.map(([frames, ns]) => [key(frames), ns])), addUp(expected));
}

withBrowser(async (browser) => {
  wakechain("report", "-o", "figures.html");
  await browser.open("figures.html");
  await checkAnswer(browser);

  await browser.click("#view-chain + span");
  await browser.drag("#strip", 0.3, 0.7);
  const window = await windowOptions(browser);
  ok(window.length > 0);
  const waits = explain("--waits", ...window);
  same(await selectedNs(browser), waits.total_ns);
  await checkRows(browser, waits.causes, false);
  await checkGraph(browser);

  await browser.evaluate("change({ idle: true })");
  for (const detail of [["--brief"], []]) {
    for (const view of await browser.evaluate("report.views.map((view) => view.name)")) {
      if (view === "path") continue;
      console.log(view, ...detail);
      await browser.click(`#view-${view} + span`);
      await checkLines(browser, view, [...detail, ...window]);
    }
    await browser.click("#full");
  }
});
