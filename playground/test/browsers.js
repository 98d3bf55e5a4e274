// Opens pages in real browsers, and keeps what a page should never do: log an error, or ask for a file not its own.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after, before, describe } from "node:test";
import puppeteer from "puppeteer-core";

const QUIET = ["--disable-gpu", "--disable-quic", "--disable-component-update"];
const BROWSERS = {
  chromium: { browser: "chrome", args: [...QUIET, ...(process.getuid?.() === 0 ? ["--no-sandbox"] : [])] },
  firefox: { browser: "firefox" },
};

/** Runs a suite in each browser. It is given a function that opens an address for the length of a test. */
export function inEachBrowser(suite) {
  for (const [name, options] of Object.entries(BROWSERS)) {
    describe(name, () => {
      let browser;
      before(async () => {
        const executablePath = execFileSync("sh", ["-c", `command -v ${name}`], { encoding: "utf8" }).trim();
        browser = await puppeteer.launch({ ...options, executablePath, timeout: 120_000 });
      });
      after(() => browser?.close());
      suite(async (test, url) => {
        const [page, complaints, folder] = [await browser.newPage(), [], new URL(".", url).href];
        page.setDefaultTimeout(120_000);
        page.on("console", (message) => message.type() === "error" && complaints.push(message.text()));
        page.on("pageerror", (error) => complaints.push(String(error)));
        page.on("request", (request) => {
          if (![folder, "blob:", "data:"].some((own) => request.url().startsWith(own))) complaints.push(request.url());
        });
        test.after(async () => {
          await page.close();
          assert.deepEqual(complaints, []);
        });
        await page.setViewport({ width: 1280, height: 720 });
        await page.goto(url);
        return Object.assign(page, { complaints });
      });
    });
  }
}

/** Waits until the element has this among its text, and gives all of that. */
export async function shows(page, selector, part) {
  const has = (selector, part) => document.querySelector(selector)?.textContent.includes(part);
  await page.waitForFunction(has, { polling: 50 }, selector, part).catch((cause) => {
    throw new Error(`${selector} does not show "${part}"`, { cause });
  });
  return page.$eval(selector, (element) => element.textContent);
}
