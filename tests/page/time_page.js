// Prints the seconds that a page takes to open, to search and to invert, each until it is painted,
// and then the total that it shows.
"use strict";

const { withBrowser } = require("./browser.js");

withBrowser(async (browser) => {
  const seconds = async (action) => {
    const start = process.hrtime.bigint();
    await action();
    await browser.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))");
    return Number(process.hrtime.bigint() - start) / 1e9;
  };
  const open = await seconds(() => browser.open(process.argv[2]));
  const search = await seconds(() => browser.press("/", "7"));
  const invert = await seconds(() => browser.click("#inverted"));
  console.log(open, search, invert, (await browser.texts("#detail b"))[0].replace(/,/g, ""));
});
