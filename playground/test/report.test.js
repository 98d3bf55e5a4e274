// The report, opened from a disk in each browser. `tests/report/` tests its views in depth, in Chromium alone.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { inEachBrowser, shows } from "./browsers.js";

const VIEWS = {
  Source: "coro sensor",
  Decisions: "promoted",
  Changes: "What the profile changed",
  Frames: "recalibrate",
  Pipeline: "As the front end made it",
  Overview: "Hottest functions",
};

const folder = mkdtempSync(join(tmpdir(), "kelvin"));
after(() => rmSync(folder, { recursive: true }));
const source = fileURLToPath(new URL("../../samples/sensors.kel", import.meta.url));
const kelvin = (...args) => execFileSync(process.env.KELVIN, args, { cwd: folder, stdio: "pipe" });
kelvin("run", source, "--profile-generate=p.kprof", "--", "20");
kelvin("report", source, "--profile-use", "p.kprof", "-o", "report.html");

inEachBrowser((open) => {
  test("every view is drawn at a projector's width and a phone's, and Back returns", async (t) => {
    const page = await open(t, pathToFileURL(join(folder, "report.html")).href);
    for (const width of [1280, 390]) {
      await page.setViewport({ width, height: 720 });
      for (const [name, part] of Object.entries(VIEWS)) {
        await page.click(`header a[href^='#${name.toLowerCase()}']`);
        await shows(page, "header [aria-current=page]", name);
        await shows(page, "main", part);
        assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${name} at ${width}`);
      }
    }
    await page.evaluate(() => history.back());
    await shows(page, "header [aria-current=page]", "Pipeline");
    await page.keyboard.press("f");
    await page.keyboard.type("calib\n");
    await page.waitForFunction(() => location.hash.includes("recalibrate"));
  });
});
