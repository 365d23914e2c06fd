// usage: node time_page.js PAGE
//
// Prints the seconds that a page takes to open, the median and the longest that it takes to answer
// a click, each until it is painted, and then the total that it opened with.
"use strict";

const { withBrowser } = require("./browser.js");

const PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))";
const CLICKED = ["#clear", "#causes button", "#graph .vertex", "#graph .amount", "#clear",
  "#cases button", "#clear", "#view-chain + span", "#full", "#flame div:nth-of-type(4)", "#full",
  "#inverted", "#clear", "#inverted", "#view-cpu + span"];

withBrowser(async (browser) => {
  await browser.open(process.argv[2]);
  const open = await browser.evaluate(`${PAINTED}.then(() => performance.now())`);
  const [total] = await browser.texts("#total");
  await browser.evaluate(`new Promise((done) =>
    setInterval(() => "prepared" in document.body.dataset && done(), 50))`);
  await browser.evaluate(`addEventListener("mouseup", (event) => {
    window.answered = ${PAINTED}.then(() => performance.now() - event.timeStamp);
  })`);
  const times = [];
  for (const selector of CLICKED) {
    const isThere = `document.querySelector("${selector}")?.checkVisibility()`;
    if (!await browser.evaluate(isThere)) continue;
    await browser.place(selector);
    await browser.evaluate(PAINTED);
    await browser.click(selector);
    times.push(await browser.evaluate("answered"));
  }
  times.sort((a, b) => a - b);
  console.log(...[open, times[times.length >> 1], times.pop()].map((ms) => ms / 1000),
    total.replace(/,/g, ""));
});
