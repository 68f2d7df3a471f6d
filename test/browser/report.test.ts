import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { launchChromium } from "../../scripts/chromium.mjs";
import { asLog, eventsIn, hostileLog, logOf, withoutUpdates } from "../import/recordings.ts";
import { lines, workspace } from "../support/cli.ts";

let browser;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser?.close());

/** Opens the report of a script's cluster, which must load nothing else and raise no error. */
async function open(script, { files = {}, ...device } = {}) {
  const space = workspace({ ...files, "a.blk": lines(...script, "report report.html") });
  space.ok("run a.blk");
  const page = await browser.newPage(device);
  const seen = [];
  page.on("request", (request) => seen.push(request.url()));
  page.on("console", (message) => seen.push(message.text()));
  page.on("pageerror", (error) => seen.push(error.message));
  const url = pathToFileURL(space.path("report.html")).href;
  await page.goto(url);
  onTestFinished(async () => {
    await page.close();
    expect(seen).toEqual([url]);
  });
  expect(await page.locator("iframe, link, a, img, [src]").count()).toBe(0);
  expect(await page.innerText("body")).not.toMatch(/undefined|NaN|null|\[object /);
  const held = async () =>
    (await page.locator(".holder").allInnerTexts()).map((text) => text.replace(/\s+/g, " ").trim());
  /** The point at a share of the timeline's width. */
  const along = async (share) => {
    await page.locator("#tracks").scrollIntoViewIfNeeded();
    const { x, y, width, height } = await page.locator("#tracks").boundingBox();
    return [x + share * width, y + height / 2];
  };
  return { page, held, along, when: () => page.innerText("#when"), seen };
}

const SCRIPT = [
  "register-executor e{1..2} --memory 8m",
  "put-block rdd_1_{0..1} --on e1 --size 3m",
  "put-block rdd_2_0 --on e1 --size 3m",
  "put-block rdd_2_1 --on e2 --size 1m --level DISK_ONLY",
  "kill-executor e1",
];

const EVICTIONS = [`import '${logOf("memory-evictions")}'`];

const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true };

test("a click or a drag on the timeline shows the blocks of that moment", async () => {
  const { page, held, along, when } = await open(SCRIPT);
  expect(await held()).toEqual(["Executor e2 h2 0.0 B of 8.0 MiB RDD 2 1024.0 KiB on disk 1 partition: 1"]);
  await page.mouse.click(...(await along(0.5)));
  expect(await when()).toBe("During command 3");
  expect((await held())[0]).toBe("Executor e1 h1 6.0 MiB of 8.0 MiB RDD 1 6.0 MiB 2 partitions: 0–1");
  await page.mouse.down();
  await page.mouse.move(...(await along(0.7)));
  expect((await held())[0]).toMatch(/RDD 1 3.0 MiB 1 partition: 1 RDD 2 3.0 MiB 1 partition: 0$/);
  expect((await page.locator("#cursor").boundingBox()).x).toBeCloseTo((await along(0.7))[0], -0.5);
  await page.mouse.up();
  await page.mouse.move(...(await along(0.1)));
  expect(await when()).toBe("During command 4");
});

test("the keys go from change to change", async () => {
  const { page, held, when } = await open(SCRIPT);
  await page.keyboard.press("Tab");
  await page.keyboard.press("Home");
  expect([await when(), await held()]).toEqual(["At the start", []]);
  for (let presses = 0; presses < 3; presses++) await page.keyboard.press("ArrowRight");
  expect(await page.getAttribute("#moment", "aria-valuetext")).toBe("After command 3, at 0s");
  expect(await page.innerText("#doing")).toBe(`${SCRIPT[2]} · 1 eviction on executor e1`);
  await page.keyboard.press("ArrowLeft");
  expect(await when()).toBe("After command 2, at 0s");
  await page.keyboard.press("End");
  expect(await page.innerText("#doing")).toContain("executor e1 lost, with the last copy of 2 blocks");
});

test("on a phone it fits the screen, and follows a tap and a finger's drag", async () => {
  const { page, held, along } = await open(EVICTIONS, PHONE);
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(360);
  await page.touchscreen.tap(...(await along(0.1)));
  await expect.poll(held).toEqual([]);
  await page.tap("#later");
  await expect.poll(held).toHaveLength(1);
  const [x, y] = await along(0.1);
  const device = await page.context().newCDPSession(page);
  const touch = (type, ...touchPoints) => device.send("Input.dispatchTouchEvent", { type, touchPoints });
  await touch("touchStart", { x, y });
  for (const by of [50, 120, 200]) await touch("touchMove", { x: x + by, y });
  await touch("touchEnd");
  await expect.poll(held).toHaveLength(3);
});

test("of a thousand executors it shows the fullest, finds any, and lists all when asked", async () => {
  const { page, held } = await open([
    "register-executor e{1..1000} --memory 8m",
    "put-block rdd_1_{0..2} --on e700 --size 1m",
    "put-block rdd_1_30 --on e900 --size 1k",
  ]);
  expect((await held()).map((card) => card.split(" ")[1])).toEqual(["e700", "e900"]);
  await page.fill("#find", "rdd_1_30");
  expect(await held()).toEqual([expect.stringContaining("Executor e900")]);
  await page.fill("#find", "");
  await page.click("#more");
  expect(await page.locator(".holder").count()).toBe(1000);
});

test("the verdict comes first, and it and the charts need no script", async () => {
  const { page } = await open(EVICTIONS, { javaScriptEnabled: false });
  expect(await page.innerText("main > :first-child")).toMatch(/^2 changes would help/);
  expect(await page.locator(".you").count()).toBe(3);
  expect(await page.locator("path.capacity").isVisible()).toBe(true);
  expect(await page.locator("input:visible, button:visible").count()).toBe(0);
});

test("a dark page is printed on white, without its controls", async () => {
  const { page } = await open(EVICTIONS, { colorScheme: "dark" });
  const background = () => page.evaluate("getComputedStyle(document.body).backgroundColor");
  expect(await background()).toBe("rgb(18, 22, 29)");
  await page.emulateMedia({ media: "print" });
  expect(await background()).toBe("rgb(255, 255, 255)");
  expect(await page.locator("input:visible, button:visible").count()).toBe(0);
  expect(await page.locator(".holder:visible").count()).toBe(3);
});

test("a log without block updates says that its blocks are inferred, wherever it shows them", async () => {
  const log = asLog(withoutUpdates(await eventsIn("replicated-executor-crash")));
  const { page } = await open(["import log"], { files: { log } });
  for (const part of ["#tracks", "#totals", "#held h3", "#notes"])
    expect(await page.innerText(part)).toContain("inferred");
  expect(await page.innerText("#troubles")).toContain("Command exited with code 137");
});

test("hostile text stays text", async () => {
  const { page } = await open(["import log"], { files: { log: await hostileLog() } });
  expect(await page.innerText("h1")).toContain("<img src=x>");
  expect(await page.title()).toContain("</title><script>");
  expect(await page.innerText("#holders")).toContain("<img src=x>");
});

test("a name cannot end the element that holds the timeline's data", async () => {
  const name = "</script><img src=x>";
  const { held } = await open([
    "register-executor e1",
    `create-rdd 1 --partitions 1 --size 1k --name '${name}'`,
    "persist 1",
    "run-job 1",
  ]);
  expect(await held()).toEqual([expect.stringContaining(name)]);
});

test("its policy refuses a style that is not its own", async () => {
  const { page, seen } = await open([]);
  await expect(page.addStyleTag({ content: "body { display: none }" })).rejects.toThrow();
  expect(await page.isVisible("h1")).toBe(true);
  await expect.poll(() => seen.length).toBe(2);
  expect(seen.pop()).toContain("Content Security Policy");
});
