// Drives headless Chromium over its DevTools pipe, with real key presses and clicks.
"use strict";

const { spawn } = require("child_process");
const fs = require("fs");
const os = require("os");
const path = require("path");
const { pathToFileURL } = require("url");

const FLAGS = [
  "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
  "--disable-background-networking", "--disable-component-update", "--remote-debugging-pipe",
  "--allow-pre-commit-input", "--disable-ipc-flooding-protection",
  ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
];

const KEY_CODES = {
  Backspace: 8, Tab: 9, Enter: 13, Escape: 27,
  ArrowLeft: 37, ArrowUp: 38, ArrowRight: 39, ArrowDown: 40,
};

class Browser {
  constructor() {
    this.folder = fs.mkdtempSync(path.join(os.tmpdir(), "wakechain-browser-"));
    this.child = spawn(process.env.CHROMIUM ?? "chromium",
      [...FLAGS, `--user-data-dir=${this.folder}`, "about:blank"],
      { stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"] });
    this.exited = new Promise((resolve) => this.child.on("exit", resolve));
    this.waiting = new Map();
    this.lastId = 0;
    this.loaded = new Set();
    /** Exceptions, console errors, dialogs, and requests for anything but the page. */
    this.problems = [];
    let pending = "";
    this.child.stdio[4].setEncoding("utf8").on("data", (data) => {
      const messages = (pending + data).split("\0");
      pending = messages.pop();
      for (const message of messages) this.receive(JSON.parse(message));
    });
  }

  receive({ id, method, params, result, error }) {
    if (method === "Page.lifecycleEvent" && params.name === "load") {
      this.loaded.add(params.loaderId);
    }
    this.waiting.get(id ?? method)?.({ result, error });
    this.waiting.delete(id ?? method);
    if (["Runtime.exceptionThrown", "Log.entryAdded", "Page.javascriptDialogOpening"]
      .includes(method) || (method === "Network.requestWillBeSent" && params.type !== "Document")) {
      this.problems.push(JSON.stringify(params));
    }
  }

  next(idOrEvent) {
    return new Promise((resolve) => this.waiting.set(idOrEvent, resolve));
  }

  async send(method, params = {}) {
    const id = ++this.lastId;
    const message = JSON.stringify({ id, method, params, sessionId: this.session });
    this.child.stdio[3].write(`${message}\0`);
    const { result, error } = await this.next(id);
    if (error) throw new Error(`${method}: ${error.message}`);
    return result;
  }

  async start() {
    const { targetId } = await this.send("Target.createTarget", { url: "about:blank" });
    const { sessionId } = await this.send("Target.attachToTarget", { targetId, flatten: true });
    this.session = sessionId;
    for (const domain of ["Page", "Runtime", "Log", "Network"]) await this.send(`${domain}.enable`);
    await this.send("Page.setLifecycleEventsEnabled", { enabled: true });
  }

  async open(file, { width = 1280, height = 900, scheme = "light", hash = "" } = {}) {
    await this.navigate("about:blank");
    await this.send("Emulation.setDeviceMetricsOverride",
      { width, height, deviceScaleFactor: 1, mobile: false });
    await this.send("Emulation.setEmulatedMedia",
      { features: [{ name: "prefers-color-scheme", value: scheme }] });
    await this.navigate(pathToFileURL(file).href + hash);
  }

  async navigate(url) {
    const { loaderId } = await this.send("Page.navigate", { url });
    while (!this.loaded.has(loaderId)) await this.next("Page.lifecycleEvent");
    await this.painted();
  }

  /** Waits for a frame, and for what that has put off until the next. */
  painted() {
    return this.evaluate(`new Promise((done) =>
      requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(done))))`);
  }

  /** Goes Back (-1) or Forward (1). */
  go(steps) {
    return this.evaluate(`new Promise((done) => {
      const before = location.href;
      addEventListener("hashchange", (event) => event.oldURL === before && setTimeout(done));
      history.go(${steps});
    })`);
  }

  async screenshot(file) {
    const { cssContentSize: size } = await this.send("Page.getLayoutMetrics");
    const { data } = await this.send("Page.captureScreenshot",
      { captureBeyondViewport: true, clip: { ...size, scale: 1 } });
    fs.writeFileSync(file, data, "base64");
  }

  async evaluate(expression) {
    const { result, exceptionDetails } =
      await this.send("Runtime.evaluate", { expression, returnByValue: true, awaitPromise: true });
    if (exceptionDetails) throw new Error(`${expression}: ${result.description}`);
    return result.value;
  }

  /** The text of each element that the selector finds. */
  texts(selector) {
    return this.evaluate(
      `[...document.querySelectorAll(${JSON.stringify(selector)})].map((e) => e.textContent)`);
  }

  /**
   * Scrolls to the first element that the selector finds, of those that start with this text.
   * Returns a point in it, so far across and down.
   */
  place(selector, text = "", across = 0.5, down = 0.5) {
    return this.evaluate(`{
      const element = [...document.querySelectorAll(${JSON.stringify(selector)})]
        .find((e) => e.textContent.trim().startsWith(${JSON.stringify(text)}));
      element.scrollIntoView({ block: "center" });
      const { x, y, width, height } = element.getBoundingClientRect();
      ({ x: x + width * ${across}, y: y + height * ${down} });
    }`);
  }

  mouse(type, place, button = "left") {
    return this.send("Input.dispatchMouseEvent", { type, ...place, button, clickCount: 1 });
  }

  async click(selector, text = "") {
    const place = await this.place(selector, text);
    for (const type of ["mousePressed", "mouseReleased"]) await this.mouse(type, place);
  }

  async hover(selector, across, down) {
    await this.mouse("mouseMoved", await this.place(selector, "", across, down), "none");
  }

  /** Drags along an element, from one share of its width to another. */
  async drag(selector, from, to) {
    await this.mouse("mousePressed", await this.place(selector, "", from, 0.8));
    const end = await this.place(selector, "", to, 0.8);
    for (const type of ["mouseMoved", "mouseReleased"]) await this.mouse(type, end);
  }

  async press(...keys) {
    for (const key of keys) {
      const text = key.length === 1 ? key : key === "Enter" ? "\r" : "";
      const event = { key, text, windowsVirtualKeyCode: KEY_CODES[key] };
      for (const type of [text ? "keyDown" : "rawKeyDown", "keyUp"]) {
        await this.send("Input.dispatchKeyEvent", { type, ...event });
      }
    }
  }

  async close() {
    this.session = undefined;
    this.send("Browser.close");
    await this.exited;
    fs.rmSync(this.folder, { recursive: true, force: true, maxRetries: 10 });
  }
}

/** Calls `work` with a browser. Fails if a page in it had a problem. */
async function withBrowser(work) {
  const browser = new Browser();
  process.exitCode = 1; // stands if the browser dies and leaves nothing to wait for
  try {
    await browser.start();
    await work(browser);
  } finally {
    await browser.close();
  }
  if (browser.problems.length) throw new Error(browser.problems.join("\n"));
  process.exitCode = 0;
}

module.exports = { withBrowser };
