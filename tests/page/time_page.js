// Prints the seconds that a page takes to open, to search and to invert, each until it is painted,
// then the total that it shows, and the CPU seconds of its process when it had opened.
"use strict";

const { withBrowser } = require("./browser.js");

withBrowser(async (browser) => {
  const seconds = async (action) => {
    const start = process.hrtime.bigint();
    await action();
    await browser.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))");
    return Number(process.hrtime.bigint() - start) / 1e9;
  };
  await browser.send("Performance.enable", { timeDomain: "threadTicks" });
  const open = await seconds(() => browser.open(process.argv[2]));
  const { metrics } = await browser.send("Performance.getMetrics");
  const cpu = metrics.find(({ name }) => name === "ProcessTime").value;
  const search = await seconds(() => browser.press("/", "7"));
  const invert = await seconds(() => browser.click("#inverted"));
  const [total] = await browser.texts("#detail b");
  console.log(open, search, invert, total.replace(/,/g, ""), cpu);
});
