import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    globalSetup: "test/support/build.ts",
    // Many tests start processes, which a busy CI machine can make slow. No test measures time.
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
