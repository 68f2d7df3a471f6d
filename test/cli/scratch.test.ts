import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test, vi } from "vitest";
import { driver, serve } from "../import/server.ts";
import { ROOT, workspace } from "../support/cli.ts";

/** A server whose log never ends, and a temporary folder to download it to. */
async function endlessImport() {
  const space = workspace();
  space.env.TMPDIR = space.path("tmp");
  mkdirSync(space.env.TMPDIR);
  const { url } = await serve(driver("memory-evictions", (response) => response.write("PK")));
  const litter = () => readdirSync(space.env.TMPDIR);
  const begun = () => vi.waitFor(() => expect(litter()).toHaveLength(1), { timeout: 60_000, interval: 10 });
  return { space, url, litter, begun };
}

test.each(["SIGINT", "SIGTERM"])("%s ends an import, and leaves nothing in the temporary folder", async (signal) => {
  const { space, url, litter, begun } = await endlessImport();
  const { child, ended } = space.start(`import ${url}`);
  await begun();
  child.kill(signal);
  expect(await ended).toMatchObject({ signal });
  expect(litter()).toEqual([]);
});

test("a program that uses the library keeps its own handling of a signal", async () => {
  const { space, url, litter, begun } = await endlessImport();
  space.write(
    "host.mjs",
    `import { createCluster } from "${pathToFileURL(join(ROOT, "dist", "library.js")).href}";
     process.on("SIGINT", () => setTimeout(() => process.exit(7), 50));
     await createCluster().runAsync("import ${url}");`,
  );
  const child = spawn(process.execPath, ["host.mjs"], { cwd: space.dir, env: space.env });
  onTestFinished(() => void child.kill("SIGKILL"));
  await begun();
  child.kill("SIGINT");
  expect(await once(child, "close")).toEqual([7, null]);
  expect(litter()).toEqual([]);
});
