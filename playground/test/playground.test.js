// The built playground, as a student would use it. KELVIN names the native compiler, which it must agree with.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { inEachBrowser, shows } from "./browsers.js";

const BUILT = new URL("../../target/playground/", import.meta.url);
const PAGE = new URL("index.html", BUILT).href;
const SAMPLES = JSON.parse(readFileSync(new URL("../samples.json", import.meta.url)));
/** A link of version 1. People keep these, so it must always open. */
const SAVED_LINK =
  "#v1=eJwVi0EOgCAMBL_S9AQJFz3qYwzRSppgJQW8EP9uvc1kdwbWu-tOuOApcEUW52FAUZaWxUVN1fkASvHYMgs571d4MeC_WDQZNrWMJZnOpiylN-P_bprpoWxa8f0Aeqwh5g";

function native(sample, ...flags) {
  const path = fileURLToPath(new URL(`../../samples/${sample.path}`, import.meta.url));
  return spawnSync(process.env.KELVIN, ["run", path, ...flags, "--", ...sample.args.split(" ")], { encoding: "utf8" });
}

/** Serves the built files for the length of a test, and gives their folder's address. */
async function serve(t) {
  const server = createServer((request, response) => {
    const type = { html: "text/html", css: "text/css", js: "text/javascript" }[request.url.split(".").at(-1)];
    response.writeHead(200, { "content-type": type }).end(readFileSync(new URL(request.url.split("/").at(-1), BUILT)));
  });
  await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}/course/`;
}

async function ready(opening) {
  const page = await opening;
  await shows(page, ".welcome", "Rebuild");
  return page;
}

async function press(page, name, status) {
  await page.click(`button[name=${name}]`);
  return shows(page, ".status", status);
}

async function write(page, source) {
  await page.focus(".cm-content");
  await page.keyboard.down("Control");
  await page.keyboard.press("a");
  await page.keyboard.up("Control");
  await page.keyboard.type(source);
}

const output = (page) => page.$eval(".results .output", (element) => element.textContent);
const costs = (page) =>
  page.$$eval(".costs tbody tr", (rows) =>
    rows.map((row) => [...row.cells].slice(1, 3).map((it) => Number(it.textContent.replaceAll(",", "")))),
  );

inEachBrowser((open) => {
  test("run, train and rebuild, then the report and both targets' code", async (t) => {
    const page = await ready(open(t, PAGE));
    await page.select("[name=sample]", "3");
    assert.ok(await page.$("button[name=rebuild]:disabled"));
    await press(page, "run", "It ran without");
    const counted = native(SAMPLES[3], "--interpret", "--count", "--target", "x86_64-unknown-linux-gnu");
    assert.equal(await output(page), counted.stdout);
    assert.equal(`instructions: ${(await costs(page))[0][0]}\n`, counted.stderr);

    await press(page, "train", "Now rebuild");
    await press(page, "rebuild", "with the profile");
    const [before, after] = (await costs(page))[2];
    assert.ok(after < before, `${after} bytes with the profile, and ${before} without`);
    assert.equal(await output(page), counted.stdout);

    await page.click("button[name=report]");
    const report = await (await page.waitForSelector("iframe")).contentFrame();
    await shows(report, "main", "Profile health");
    await report.$eval("header a[href='#changes']", (link) => link.click());
    await shows(report, "main", "stays on the heap");

    await page.click("button[name=assembly]");
    const guided = await shows(page, ".code", "push rbp");
    await page.click("input[name=guided]");
    await page.waitForFunction(
      (old) => ![old, undefined].includes(document.querySelector(".code")?.textContent),
      {},
      guided,
    );
    await page.select("[name=target]", "aarch64");
    await shows(page, ".code", "stp x29, x30");
    await page.click("button[name=ir]");
    await shows(page, ".code", "kelvin-ir 1");
  });

  test("every sample prints what native code does, with its profile", async (t) => {
    const page = await ready(open(t, PAGE));
    for (const [index, sample] of SAMPLES.entries()) {
      await page.select("[name=sample]", String(index));
      await press(page, "train", "Now rebuild");
      await press(page, "rebuild", "with the profile");
      assert.equal(await output(page), native(sample, "-O0").stdout);
    }
  });

  test("an endless loop, a flood, a stack overflow and a full heap leave it usable", async (t) => {
    const page = await ready(open(t, PAGE));
    await write(page, 'fn main() { println("before"); while true {} }');
    await press(page, "run", "Running");
    await shows(page, ".output", "before");
    await write(page, 'fn main() { while true { println("<b>", nosuch); } }');
    assert.equal(await shows(page, ".cm-lintRange-error", "nosuch"), "nosuch");
    await press(page, "stop", "Stopped");
    await press(page, "run", "could not be run");
    assert.match(await output(page), /main.kel:1:41/);

    await write(page, 'fn main() { while true { println("<b>é"); } }');
    await press(page, "run", "Running");
    assert.match(await shows(page, ".output", "is not shown"), /^<b>é\n<b>é\n/);
    await press(page, "stop", "Stopped");

    await write(page, "fn f(n: int) -> int { return n - f(n + 1); } fn main() { println(f(0)); }");
    await press(page, "run", "status 101");
    assert.match(await output(page), /^panic: stack overflow/);
    await write(page, "fn main() { let a = [1; 900000000 + args().len()]; println(a[args().len()]); }");
    await press(page, "run", "status 101");
    assert.match(await output(page), /^panic: out of memory/);

    await write(page, 'fn main() { println(read_line(), read_file("/etc/passwd"), args()); }');
    await page.type("[name=input]", "typed");
    await press(page, "run", "It ran without");
    assert.equal(await output(page), "typednil[90, 3]\n");
  });

  test("a link carries the program, from a web server too", async (t) => {
    const first = await ready(open(t, `${await serve(t)}index.html`));
    await write(first, 'fn main() { println("größe </script> ", args()); }');
    await first.type("[name=args]", " 'a b'");
    await press(first, "share", "link");
    const args = await first.$eval("[name=args]", (it) => it.value);
    const link = await first.evaluate(() => location.href);

    const second = await ready(open(t, link));
    assert.equal(await second.$eval("[name=args]", (it) => it.value), args);
    await press(second, "run", "It ran without");
    assert.match(await output(second), /^größe <\/script> \[.*a b.*\]\n$/);
    await shows(await open(t, link.slice(0, -9)), ".status", "damaged or cut short");

    const saved = await ready(open(t, PAGE + SAVED_LINK));
    await press(saved, "run", "It ran without");
    assert.equal(await output(saved), "[1]line\n");
  });

  test("the tests would notice an error, and a request", { timeout: 120_000 }, async (t) => {
    const [page, other] = [await ready(open(t, PAGE)), `${await serve(t)}style.css`];
    await page.evaluate(() => console.error("a test"));
    await page.addStyleTag({ url: other });
    while (page.complaints.length < 2) await new Promise((done) => setTimeout(done, 50));
    assert.deepEqual(page.complaints.splice(0), ["a test", other]);
  });
});
