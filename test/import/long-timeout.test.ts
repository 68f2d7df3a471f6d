// In a file of its own, since the HTTP library keeps one timer, which must start on the fake clock.
import { expect, onTestFinished, test, vi } from "vitest";
import { load } from "./recordings.ts";
import { driver, serve } from "./server.ts";

test("--timeout can be longer than five minutes", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  let slow = true;
  const { url } = await serve((request, response) => {
    if (slow) vi.advanceTimersByTime(9 * 60_000);
    slow = false;
    driver("replicated-executor-crash")(request, response);
  });
  expect((await load(url, "--timeout 10m")).result.rdds).toHaveLength(3);
});
