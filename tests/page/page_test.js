// Uses the pages that tests/e2e/report.sh has written to the current folder.
"use strict";

const { deepStrictEqual: same, doesNotMatch, match, ok } = require("assert");
const { withBrowser } = require("./browser.js");

const labels = (browser, role = "") => browser.texts(`#flame div${role} span`);
const detail = async (browser) => (await browser.texts("#detail :not(i)")).join(" ");
const arrows = (browser) => browser.texts("#graph .edge title");
const total = async (browser) => (await browser.texts("#total"))[0];
const parts = (browser) => browser.texts("#parts span");
const isHidden = (browser, id) => browser.evaluate(`document.getElementById("${id}").hidden`);

const tests = {
  async "the explanation comes first"(browser) {
    await browser.open("trace.html");
    same(await browser.evaluate("document.querySelector('section:not([hidden])').id"), "answer");
    match((await browser.texts("#causes li"))[0], /^55\.6%10\.0 ms.*db/);
    match((await browser.texts("#explanation"))[0], /fsync/);
  },

  async "the graph has threads and devices"(browser) {
    await browser.open("trace.html");
    same((await arrows(browser)).slice(0, 3).sort(), [
      "db → disk [irq:block]: 10.0 ms", "db → on CPU [running]: 4.00 ms", "web → db: 10.0 ms"]);
    await browser.click("#graph .vertex", "disk");
    same([await total(browser), ...await parts(browser)],
      ["10.0 ms", "chains that end in disk [irq:block]"]);
  },

  async "rows, boxes, arrows and the flame graph share one selection"(browser) {
    await browser.open("trace.html");
    await browser.click("#graph .amount", "web → db");
    same(await browser.texts("#causes .time"), ["5.00 ms", "4.00 ms", "1.00 ms"]);
    same(await labels(browser, ".thread"), ["web"]);
    await browser.click("#causes .bar");
    same([await total(browser), await detail(browser)], ["5.00 ms", "5.00 ms 100.0% all"]);
    same((await arrows(browser)).sort(), ["db → disk [irq:block]: 10.0 ms", "web → db: 5.00 ms"]);
    await browser.click("#parts button", "web waiting for db");
    await browser.click("#flame div.thread", "db");
    same(await arrows(browser), ["db → disk [irq:block]: 5.00 ms"]);
    match((await browser.texts("#total-about"))[0], /27\.8% of the 18\.0 ms of waiting/);
    await browser.click("#clear");
    same([await total(browser), ...await parts(browser)], ["18.0 ms"]);
  },

  async "a thread's box does not select names that merely hold its name"(browser) {
    await browser.open("namesakes.html");
    await browser.click("#graph .vertex", "as:");
    same([await total(browser), ...await labels(browser, ".thread")], ["2", "as"]);
  },

  async "threads keep their arrows with --tid"(browser) {
    await browser.open("tid.html");
    ok((await arrows(browser)).filter((arrow) => /^\S+-\d+ → \S+-\d+:/.test(arrow)).length >= 3);
  },

  async "a drag, and keys, set the window"(browser) {
    await browser.open("trace.html");
    await browser.drag("#strip", 0.501, 0.001);
    const [window] = await parts(browser);
    match(window, /^from 0 to 0\.00\d+ s$/);
    ok(parseFloat(await total(browser)) < 18);
    await browser.press("ArrowRight");
    match((await parts(browser))[0], /^from 0\.0001 to /);
    await browser.press("Escape");
    same(await total(browser), "18.0 ms");
  },

  async "a long wait has a waterfall, with stacks on hover"(browser) {
    await browser.open("trace.html");
    await browser.click("#cases button", "web");
    same(await total(browser), "10.0 ms");
    same(await browser.texts("#waterfall-names :is(bdi, b)"), ["web", "", "db", "10.0 ms"]);
    same((await browser.texts(".wake-arrow")).length, 1);
    await browser.hover("#waterfall-plot .interrupt", 0.5, 0.5);
    same(await browser.texts("#tip li"), ["fsync", "commit", "main"]);
  },

  async "the link has the whole state, and Back and Forward follow it"(browser) {
    const all = async () => [await parts(browser), await labels(browser), await total(browser),
      await browser.evaluate(
        "[...document.querySelectorAll('input')].map((e) => e.checked || e.value)")];
    await browser.open("trace.html");
    const first = await all();
    await browser.drag("#strip", 0.1, 0.9);
    await browser.click("#views label", "Wall");
    await browser.click("#graph .vertex", "db");
    await browser.click("#flame div", "woken by db");
    const unsearched = await all();
    await browser.press("/", ..."a&b=#<i> %");
    const last = await all();
    await browser.go(-1);
    same(await all(), unsearched);
    await browser.go(-4);
    same(await all(), first);
    await browser.go(5);
    same(await all(), last);
    await browser.open("trace.html", { hash: await browser.evaluate("location.hash") });
    same(await all(), last);
    await browser.open("trace.html",
      { hash: "#view=x&idle&search=(&from=9&to=-1&case=99&who=7.99999&zoom=__proto__" });
    same([await total(browser), ...await parts(browser)], ["18.0 ms"]);
  },

  async "a zoom outlasts a change of view, detail or direction"(browser) {
    await browser.open("trace.html");
    await browser.click("#flame div", "woken by db");
    await browser.click("#flame div", "fsync");
    for (const [control, label, box] of [["#full", "", "fsync"], ["#inverted", "", "fsync"],
      ["#inverted", "", "fsync"], ["#views label", "Off CPU", "read"],
      ["#views label", "Wake chains", "fsync"]]) {
      await browser.click(control, label);
      same(await parts(browser), [`under the box ${box}`]);
    }
  },

  async "a filtered report and a plain profile say what they are"(browser) {
    await browser.open("filtered.html");
    same(await browser.texts("#filters:not([hidden]) code"), ["--thread web --min 1ms"]);
    await browser.open("large.html");
    await browser.click("#inverted");
    doesNotMatch(await browser.evaluate("document.body.innerText"), /wait|cause|thread|sleep|wok/i);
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
    await browser.click("#reset");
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
    for (const text of ["woken by db ", "^fs.nc$", "DISK [irq:block]"]) {
      await browser.press("Enter", "/", ...text);
      match((await browser.texts("#found"))[0], /^1[01]\.0 ms/);
    }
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
      for (let presses = 0; presses < 60; presses++) {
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
    await browser.evaluate(`document.body.style.width = "1000px"`);
    await browser.painted();
    ok(await browser.evaluate("flame.width < 1000"));
    same(await detail(browser), "1 <0.1% leaf1");
    await browser.click("#reset");
    await browser.press("/", ..."leaf4321");
    same(await labels(browser, ".over-match"), ["5000 too narrow"]);
    await browser.press("Enter");
    same(await parts(browser), ["under the box leaf4321"]);
    await browser.press("Escape");
    same(await isHidden(browser, "deeper"), false);
    await browser.click("#flame div:last-child");
    ok((await labels(browser)).includes("1000"));
    const { top, bottom } = await browser.evaluate(
      "document.querySelector('#flame [aria-selected]').getBoundingClientRect().toJSON()");
    ok(top > 0 && bottom < 900);
  },

  async "a long page is as wide as a short one, and so is drawn only once"(browser) {
    await browser.open("large.html", { height: 400 });
    const width = await browser.evaluate("flame.width");
    await browser.open("idle.html", { height: 2000 });
    same(await browser.evaluate("flame.width"), width);
  },

  async "wall time is the waits and the time on a CPU together"(browser) {
    await browser.open("trace.html");
    const totals = [];
    for (const view of ["Wake chains", "On CPU", "Wall time"]) {
      await browser.click("#views label", view);
      totals.push(await browser.evaluate("flame.selected.total"));
    }
    ok(totals[0] > 0 && totals[1] > 0);
    same(totals[2], totals[0] + totals[1]);
    same((await labels(browser, ".thread")).sort(), ["backup", "db", "web"]);
  },

  async "hops that were left out are shown as such"(browser) {
    await browser.open("trace.html");
    same(await isHidden(browser, "shortened"), true);
    await browser.open("shortened.html");
    same(await isHidden(browser, "shortened"), false);
    same(await browser.texts("#shortened-share"), ["75.0%"]);
    same(await labels(browser, ".more"), ["[more waits]"]);
    same((await arrows(browser)).sort(), ["[more waits] → db: 3", "db → on CPU [running]: 3",
      "proxy → [more waits]: 3", "proxy → on CPU [running]: 1", "web → proxy: 4"]);
  },

  async "an SVG zooms, searches and follows the window"(browser) {
    const width = (text) => browser.evaluate(`[...document.querySelectorAll("#boxes g")]
      .find((e) => e.textContent.startsWith("${text}")).getBoundingClientRect().width`);
    await browser.open("trace.svg", { width: 1824 });
    same(await width("all"), 1799);
    await browser.click("#boxes g", "woken by db");
    same(await width("on CPU"), 719);
    await browser.press("/", ..."^fs.nc ");
    same(await browser.texts("#matched"), ["matched: 11.0 ms (61.1%)"]);
    await browser.click("#reset");
    same(await width("woken by db"), 999);
    await browser.open("hostile.svg");
    await browser.click("#boxes g", "<img");
    same(await browser.evaluate("document.querySelectorAll('img, script').length"), 1);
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
