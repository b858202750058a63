// Opens the constant-field report of a real run in Chromium, and uses it as a reader would.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";

/** @typedef {import("puppeteer-core").Page} Page */

const HOSTILE = "<img src=x onerror=alert(1)>.write(</script><!--<script>/* style */&amp;)";

const rjvm = process.env.RJVM_BINARY ?? "../../target/release/rjvm";
const folder = mkdtempSync(join(tmpdir(), "report-"));
const report = join(folder, "report.html");
const home = execFileSync(rjvm, ["--print-java-home"], { encoding: "utf8" }).trim();
execFileSync(join(home, "bin/javac"), ["-Xlint:all", "-Werror", "-d", join(folder, "classes"), "Audited.java"]);
const flags = ["-XX:+FoldConstantFields", "-Xbatch", "-XX:CompileOnly=Audited.clamp,Audited.span"];
flags.push("-XX:DenyConstantFields=*.denied", `-XX:ConstantFieldReport=${report}`, "-cp", join(folder, "classes"));
execFileSync(rjvm, [...flags, "Audited", "a-secret"], { stdio: "pipe" });

// Chromium's sandbox does not start for root, and the page is the test's own.
const args = process.getuid?.() === 0 ? ["--no-sandbox"] : [];
const browser = await puppeteer.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium", args, pipe: true });
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

/** @type {(name: string, use: (page: Page) => Promise<void>, file?: () => string) => void} */
function pageTest(name, use, file = () => report) {
  test(name, async () => {
    const [page, url] = [await browser.newPage(), pathToFileURL(file()).href];
    /** @type {unknown[]} */
    const surprises = [];
    page.on("pageerror", (error) => surprises.push(error));
    page.on("console", (message) => surprises.push(message.text()));
    page.on("request", (request) => request.url() === url || surprises.push(request.url()));
    await page.goto(url);
    await use(page);
    assert.deepEqual(surprises, []);
    await page.close();
  });
}

/** The text of each cell of a section's table. */
const rows = (/** @type {Page} */ page, /** @type {string} */ section) =>
  page.$$eval(`#${section} tbody tr`, (all) => all.map((row) => [...row.children].map((cell) => cell.textContent?.trim())));

/** @type {(page: Page, selector: string) => Promise<void>} */
async function press(page, selector) {
  await page.focus(selector);
  await page.keyboard.press("Enter");
}

pageTest("it says what was folded and where, and what was not and why", async (page) => {
  await press(page, "#folded th:first-child button");
  const [least, most] = await rows(page, "folded");
  assert.deepEqual([least[0], most[0], most[4]], ["Audited$Limits.least", "Audited$Limits.most", "2"]);
  assert.deepEqual(most.slice(1, 3), ["Audited.clamp + 1 other", "classes"]);
  const [missed] = await rows(page, "missed");
  assert.deepEqual(missed.slice(0, 2), ["Audited$Limits.denied", "deniedlisted in -XX:DenyConstantFields"]);
  assert.ok(!readFileSync(report, "utf8").includes("a-secret"));
});

pageTest("writers are grouped by source, open to their stacks, and stay text", async (page) => {
  const [group, write] = await rows(page, "writes");
  assert.match(group[0] ?? "", /^classes2 writes to 1 fieldfile:/);
  assert.deepEqual(write, ["Audited$Limits.most", `${HOSTILE} + 3 callers`, "reflection", "2"]);
  await press(page, "#writes summary");
  const caller = await page.waitForSelector("#writes li:last-child");
  assert.match((await caller?.evaluate((item) => item.textContent)) ?? "", /^Audited\.main\(Audited\.java:\d+\)$/);
  assert.equal(await page.$("img"), null);
});

pageTest("a bar of the timeline chooses its period", async (page) => {
  const [first, second] = await rows(page, "invalidations");
  assert.deepEqual(second.slice(1, 3), ["Audited$Limits.most", HOSTILE]);
  await press(page, "#bins button:last-child");
  assert.deepEqual(await rows(page, "invalidations"), [second]);
  await page.keyboard.press("Enter");
  assert.deepEqual(await rows(page, "invalidations"), [first, second]);
});

pageTest("the keyboard filters every section", async (page) => {
  await page.keyboard.type("/LEAST span");
  assert.deepEqual(await page.$$eval("nav b", (counts) => counts.map((count) => count.textContent)), ["0", "0", "1", "0"]);
  assert.equal(await page.$eval("#writes .pager span", (status) => status.textContent), "Nothing matches.");
});

pageTest("the JDK's fields are shown on request", async (page) => {
  const sources = async () => new Set((await rows(page, "folded")).map((row) => row[2]));
  assert.deepEqual(await sources(), new Set(["classes"]));
  await page.focus("#folded-jdk");
  await page.keyboard.press("Space");
  assert.deepEqual(await sources(), new Set(["classes", "java.base"]));
});

pageTest("it follows the reader's colour scheme", async (page) => {
  for (const [value, isDark] of /** @type {const} */ ([["dark", true], ["light", false]])) {
    await page.emulateMediaFeatures([{ name: "prefers-color-scheme", value }]);
    const { color, backgroundColor } = await page.$eval("body", (body) => ({ ...getComputedStyle(body) }));
    const [text, background] = [color, backgroundColor].map((rgb) => Number(rgb.match(/\d+/)));
    assert.equal(text > background, isDark);
  }
});

/** The same page with 50,000 fields. */
function enlarged() {
  const page = readFileSync(report, "utf8").replace(/(?<=type="application\/json">)[^<]*/, (json) => {
    const data = JSON.parse(json);
    const fields = Array.from({ length: 50_000 }, (_, n) => ({ ...data.fields[0], name: `f${n}`, folds: n + 1 }));
    return JSON.stringify({ ...data, fields }).replaceAll("<", "\\u003c");
  });
  writeFileSync(join(folder, "large.html"), page);
  return join(folder, "large.html");
}

pageTest("50,000 fields are drawn a page at a time, and sorted and filtered as a whole", async (page) => {
  const folds = async () => (await rows(page, "folded")).map((row) => row[3]);
  assert.deepEqual([(await folds())[0], (await folds()).length], ["50,000", 20]);
  await press(page, "#folded .pager button:last-child");
  assert.equal((await folds())[0], "49,980");
  await press(page, "#folded th[aria-sort=descending] button");
  assert.equal((await folds())[0], "1");
  await page.keyboard.type("/f31415");
  assert.deepEqual(await folds(), ["31,416"]);
}, enlarged);
