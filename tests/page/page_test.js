// Uses the pages that tests/e2e/report.sh has written to the current folder.
"use strict";

const { deepStrictEqual: same, match, ok } = require("assert");
const { withBrowser } = require("./browser.js");

const labels = (browser, role = "") => browser.texts(`#flame div${role} span`);
const detail = async (browser) => (await browser.texts("#detail :not(i)")).join(" ");
const arrows = (browser) => browser.texts("#graph .edge title");

const tests = {
  async "the explanation comes first"(browser) {
    await browser.open("trace.html");
    same(await browser.evaluate("document.querySelector('section:not([hidden])').id"), "why");
    match((await browser.texts("#causes li"))[0], /^55\.6%10\.0 ms.*db/);
    match((await browser.texts("#explanation"))[0], /fsync/);
  },

  async "the graph has threads and devices"(browser) {
    await browser.open("trace.html");
    same((await arrows(browser)).slice(0, 3).sort(), [
      "db → disk [irq:block]: 10.0 ms", "db → on CPU [running]: 4.00 ms", "web → db: 10.0 ms"]);
    await browser.click("#graph .vertex", "disk");
    same(await browser.texts("#found"), ["10.0 ms (55.6%)"]);
  },

  async "a click zooms"(browser) {
    await browser.open("trace.html");
    same(await labels(browser, ".thread"), ["web", "db", "backup"]);
    await browser.click("#flame div", "woken by db");
    same(await labels(browser, ".ancestor"), ["all", "web", "main", "query", "read"]);
    same(await browser.evaluate("document.querySelector('#flame .cpu').style.width"), "40%");
    await browser.click("#reset");
    same(await labels(browser, ".thread"), ["web", "db", "backup"]);
  },

  async "switches choose the view, the detail and the direction"(browser) {
    await browser.open("trace.html");
    same(await labels(browser, ".wake"), []);
    await browser.click("#full");
    ok((await labels(browser, ".wake")).includes("reply"));
    await browser.click("#inverted");
    await browser.click("#flame div", "disk");
    same(await labels(browser), ["all", "disk [irq:block]", "db", "fsync", "commit", "main",
      "holds up web", "read", "query", "main"]);
    await browser.click("#inverted");
    await browser.click("#views label", "On CPU");
    same(await labels(browser, ".thread"), ["backup", "db", "web"]);
    same(await browser.texts("#legend li"), ["thread", "running"]);
  },

  async "a search counts each line once"(browser) {
    await browser.open("trace.html");
    await browser.press("/", ..."MAIN");
    same(await browser.texts("#found"), ["17.0 ms (94.4%)"]);
    await browser.press("/", "/");
    same(await browser.texts("#found"), ["no match"]);
    await browser.press("Enter", "/", ..."fsy", "Enter");
    same(await detail(browser), "6.00 ms 33.3% fsync");
    await browser.press("n");
    same(await detail(browser), "5.00 ms 27.8% fsync");
    await browser.click("#only");
    same(await detail(browser), "11.0 ms 100.0% all");
    same(await labels(browser, ".match"), ["fsync", "fsync"]);
  },

  async "the keyboard is enough"(browser) {
    await browser.open("trace.html");
    const tabTo = async (selector) => {
      for (let presses = 0; presses < 30; presses++) {
        if (await browser.evaluate(`document.activeElement.matches("${selector}")`)) return;
        await browser.press("Tab");
      }
      throw new Error(`Tab does not reach ${selector}`);
    };
    await tabTo("#views input");
    await browser.press("ArrowRight", "ArrowRight");
    same(await browser.texts("#views :checked + span"), ["Off CPU"]);
    await tabTo("#flame");
    await browser.press("ArrowDown", "ArrowRight", "ArrowDown", "Enter");
    same(await labels(browser), ["all", "db", "main", "commit", "fsync"]);
    await browser.press("Backspace");
    same(await detail(browser), "6.00 ms 33.3% db");
    await browser.press("Escape");
    same(await labels(browser, ".thread"), ["web", "db", "backup"]);
  },

  async "idle waits are set aside until asked for"(browser) {
    await browser.open("idle.html");
    same(await labels(browser, ".thread"), ["writer"]);
    same(await browser.texts("#idle-total"), ["(9.00 ms)"]);
    same((await arrows(browser)).length, 1);
    await browser.click("#idle");
    same(await labels(browser, ".thread"), ["kworker/0:1", "writer"]);
    same((await arrows(browser)).length, 2);
  },

  async "names stay text"(browser) {
    await browser.open("hostile.html");
    same(await labels(browser, ".thread"), ["</script><script>alert(1)</script>", "__proto__"]);
    same(await labels(browser, ".running"), ["\"&lt'{{data}}]]>"]);
    ok((await arrows(browser)).includes("__proto__ → </title></svg>: 20"));
    await browser.click("#flame div", "<img");
    same(await detail(browser), "30 60.0% <img src=x onerror=alert(2)>");
    same(await browser.evaluate("document.querySelectorAll('img, script').length"), 2);
  },

  async "what is too narrow or too deep to draw can be reached"(browser) {
    await browser.open("large.html");
    same(await labels(browser, ".narrow"), ["5000 too narrow"]);
    await browser.click("#flame .narrow");
    await browser.press("ArrowDown");
    same(await detail(browser), "1 <0.1% leaf1");
    await browser.click("#reset");
    same(await browser.evaluate("document.getElementById('deeper').hidden"), false);
    await browser.click("#flame div:last-child");
    ok((await labels(browser)).includes("1000"));
  },

  async "wall time is the waits and the time on a CPU together"(browser) {
    await browser.open("trace.html");
    const totals = [];
    for (const view of ["Wake chains", "On CPU", "Wall time"]) {
      await browser.click("#views label", view);
      totals.push(await browser.evaluate("sum(shownLines.values)"));
    }
    ok(totals[0] > 0 && totals[1] > 0);
    same(totals[2], totals[0] + totals[1]);
    same((await labels(browser, ".thread")).sort(), ["backup", "db", "web"]);
  },

  async "hops that were left out are shown as such"(browser) {
    const noteIsHidden = () => browser.evaluate("document.getElementById('shortened').hidden");
    await browser.open("trace.html");
    same(await noteIsHidden(), true);
    await browser.open("shortened.html");
    same(await noteIsHidden(), false);
    same(await browser.texts("#shortened-share"), ["75.0%"]);
    same(await labels(browser, ".more"), ["[more waits]"]);
    same((await arrows(browser)).sort(), ["[more waits] → db: 3", "db → on CPU [running]: 3",
      "proxy → [more waits]: 3", "proxy → on CPU [running]: 1", "web → proxy: 4"]);
  },

  async "it fits a narrow screen and follows the colour scheme"(browser) {
    for (const [scheme, background] of [["light", /24\d/], ["dark", /\(1\d,/]]) {
      await browser.open("trace.html", { width: 360, scheme });
      ok(await browser.evaluate("document.documentElement.scrollWidth <= 360"));
      match(await browser.evaluate("getComputedStyle(document.body).backgroundColor"), background);
    }
  },
};

withBrowser(async (browser) => {
  for (const [name, test] of Object.entries(tests)) {
    console.log(name);
    await test(browser);
  }
});
