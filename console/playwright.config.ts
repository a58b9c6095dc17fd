import { availableParallelism } from "node:os";

import { defineConfig } from "@playwright/test";

/** How long a test waits for what must happen. It only ends a test that hangs. */
const PATIENCE_MS = Number(process.env.PATIENCE_MS ?? 300_000);

export default defineConfig({
  testDir: "tests",
  fullyParallel: true,
  forbidOnly: true,
  workers: Math.min(4, availableParallelism()),
  reporter: "list",
  timeout: 6 * PATIENCE_MS,
  expect: { timeout: PATIENCE_MS },
  use: {
    actionTimeout: PATIENCE_MS,
    viewport: { width: 1360, height: 800 },
    screenshot: "only-on-failure",
    launchOptions: { executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" },
  },
});
