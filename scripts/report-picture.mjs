// Remakes docs/report.png: the top of a bundled log's report, down to the executors' blocks.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { launchChromium } from "./chromium.mjs";

const [LOG, WIDTH, MARGIN] = ["test/recordings/memory-evictions/eventlog_v2_app-20270102092648-0000", 960, 20];

const folder = mkdtempSync(join(tmpdir(), "blockctl-picture-"));
const file = join(folder, "report.html");
execFileSync(process.execPath, ["bin/blockctl.js", "report", file, "--from", LOG, "--state", join(folder, "state")]);
const browser = await launchChromium();
const page = await browser.newPage({ viewport: { width: WIDTH, height: 800 } });
await page.goto(pathToFileURL(file).href);
const { y, height } = await page.locator("#timeline").boundingBox();
const clip = { x: 0, y: 0, width: WIDTH, height: y + height + MARGIN };
await page.screenshot({ path: "docs/report.png", fullPage: true, clip });
await browser.close();
rmSync(folder, { recursive: true });
