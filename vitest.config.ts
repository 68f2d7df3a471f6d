import { defineConfig } from "vitest/config";

// Many tests start processes, which a busy CI machine can make slow. No test measures time.
const timeouts = { testTimeout: 120_000, hookTimeout: 120_000 };

/** The first needs Chromium. The second needs git and npm's registry. */
const [BROWSER, PACKAGE] = ["test/browser/*.test.ts", "test/package/*.test.ts"];

export default defineConfig({
  test: {
    globalSetup: "test/support/build.ts",
    projects: [
      { test: { name: "core", include: ["test/**/*.test.ts"], exclude: [BROWSER, PACKAGE], ...timeouts } },
      { test: { name: "browser", include: [BROWSER], ...timeouts } },
      { test: { name: "package", include: [PACKAGE], ...timeouts } },
    ],
  },
});
