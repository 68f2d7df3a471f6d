import { execSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { asLog, eventsIn, hostileLog, logOf, withoutUpdates } from "../import/recordings.ts";
import { lines, workspace } from "../support/cli.ts";

let browser;
beforeAll(async () => {
  const executablePath = process.env.CHROMIUM ?? String(execSync("command -v chromium || true")).trim();
  if (!executablePath) throw new Error("These tests need chromium on PATH, or its path in CHROMIUM.");
  browser = await chromium.launch({ executablePath });
});
afterAll(() => browser?.close());

/** Opens the report of a script's cluster, which must load nothing else and hold nothing that could run. */
async function open(script, files = {}) {
  const space = workspace({ ...files, "a.blk": lines(...script, "report report.html") });
  space.ok("run a.blk");
  const page = await browser.newPage();
  onTestFinished(() => page.close());
  const seen = [];
  page.on("request", (request) => seen.push(request.url()));
  page.on("console", (message) => seen.push(message.text()));
  const url = pathToFileURL(space.path("report.html")).href;
  await page.goto(url);
  expect(seen).toEqual([url]);
  expect(await page.locator("script, iframe, link, a, [src]").count()).toBe(0);
  const text = await page.innerText("body");
  expect(text).not.toMatch(/undefined|NaN|null|\[object /);
  const chart = (index) => page.locator("svg[role=img]").nth(index);
  return { page, text, chart };
}

test("an import has both charts, the map and the logged evictions", async () => {
  const { page, text, chart } = await open([`import '${logOf("memory-evictions")}'`]);
  expect(await page.locator("h2").count()).toBe(4);
  expect(await chart(0).locator(".line").count()).toBe(3);
  expect(await chart(1).locator(".line").count()).toBe(2);
  expect((await chart(0).locator(".tick").allTextContents()).join(" ")).toMatch(/^0s( \d+s)+$/);
  expect(text).toMatch(/evicted rdd_1_\d+ \(.*\) and dropped it/);
  expect(text).toMatch(/spark.executor.memory \d+m/);
  await page.setViewportSize({ width: 400, height: 800 });
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBeLessThanOrEqual(400);
});

test("a migrated block is not shown as evicted", async () => {
  expect((await open([`import '${logOf("decommission-migration")}'`])).text).not.toContain("evicted rdd");
});

test("a log without block updates says what it cannot show", async () => {
  const log = asLog(withoutUpdates(await eventsIn("replicated-executor-crash")));
  const { text } = await open(["import log"], { log });
  for (const part of ["unknown", "does not show evictions", "Command exited with code 137"])
    expect(text).toContain(part);
});

test("a scripted cluster has its own history", async () => {
  const { text, chart } = await open([
    "register-executor e{1..3} --memory 8m",
    "put-block rdd_1_{0..1} --on e1 --size 3m",
    "put-block rdd_2_0 --on e1 --size 3m",
    "kill-executor e2",
  ]);
  expect(await chart(0).locator(".line").count()).toBe(3);
  for (const part of ["evicted rdd_1_0", "was killed", "no job to run again"]) expect(text).toContain(part);
});

test("an empty cluster has a report too", async () => {
  expect((await open([])).text).toContain("No RDD is cached");
});

test("hostile text stays text", async () => {
  const { page } = await open(["import log"], { log: await hostileLog() });
  expect(await page.innerText("h1")).toContain("<img src=x>");
  expect(await page.title()).toContain("</title><script>");
});
