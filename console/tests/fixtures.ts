// What each test gets, and what holds in all of them: no error in a page, no breach of its
// content security policy, and no request to another origin.
import { join } from "node:path";

import { AxeBuilder } from "@axe-core/playwright";
import { type Locator, type Page, test as base, expect } from "@playwright/test";

import { Host, REPOSITORY, type User } from "./host";

interface Fixtures {
  /** A host that is not running yet, for a test that needs it alone. */
  own: Host;
  /** Opens an address with a user signed in. */
  open: (address: string, user?: User, host?: Host) => Promise<void>;
}

export const test = base.extend<Fixtures, { host: Host }>({
  host: [
    // eslint-disable-next-line no-empty-pattern
    async ({}, use) => {
      const host = new Host();
      await host.serve();
      await use(host);
      await host.remove();
    },
    { scope: "worker" },
  ],
  // eslint-disable-next-line no-empty-pattern
  own: async ({}, use) => {
    const host = new Host();
    await use(host);
    await host.remove();
  },
  page: async ({ page }, use) => {
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(String(error.stack)));
    page.on("dialog", (dialog) => faults.push(`a dialog: ${dialog.message()}`));
    page.on("console", (line) => /Content Security|Trusted/.test(line.text()) && faults.push(line.text()));
    page.on("request", (sent) => /^http:\/\/127\.0\.0\.1:/.test(sent.url()) || faults.push(sent.url()));
    if (process.env.FROM_DIST) {
      const file = (url: string): string => join(REPOSITORY, "console/dist", url.slice(url.lastIndexOf("/")));
      await page.route(/\/console\.(js|css)$/, (route) => route.fulfill({ path: file(route.request().url()) }));
    }
    await use(page);
    expect(faults).toEqual([]);
  },
  open: async ({ page, host: shared }, use) =>
    use(async (address, user = "demo", host = shared) => {
      const session = JSON.stringify({ token: await host.token(user), projects: [], isLocal: false });
      await page.goto(new URL("licenses.txt", host.url).href);
      await page.evaluate((text) => sessionStorage.setItem("cresset.session", text), session);
      await page.goto(new URL(address, host.url).href);
    }),
});

export { expect };

export const link = (within: Page | Locator, name: string | RegExp): Locator =>
  within.getByRole("link", { name, exact: true });
export const button = (within: Page | Locator, name: string | RegExp): Locator =>
  within.getByRole("button", { name, exact: true });
export const region = (page: Page, name: string): Locator => page.getByRole("region", { name, exact: true });
export const status = (page: Page): Locator => page.locator(".page-head").getByRole("status");

/** Types over all that one of the editors holds. */
export async function write(page: Page, text: string, name = "Template"): Promise<void> {
  await page.getByRole("textbox", { name, exact: true }).press("ControlOrMeta+a");
  await page.keyboard.press("Backspace");
  await page.keyboard.insertText(text);
}

/** Presses a button, and agrees in its dialog. */
export async function confirm(page: Page, label: string, within: Page | Locator = page): Promise<void> {
  await button(within, label).click();
  await button(page.getByRole("dialog"), label).click();
  await expect(page.getByRole("dialog")).toBeHidden();
}

/**
 * Checks the screen as it is: light and wide, then dark and narrow. With `PICTURES` set to a
 * folder, it leaves a picture of each there.
 */
export async function inspect(page: Page, name: string): Promise<void> {
  await expect(page.locator(".loading")).toHaveCount(0);
  const wide = page.viewportSize() ?? { width: 0, height: 0 };
  for (const [colorScheme, size] of [
    ["light", wide],
    ["dark", { width: 380, height: 800 }],
  ] as const) {
    await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
    await page.setViewportSize(size);
    if (process.env.PICTURES) await page.screenshot({ path: join(process.env.PICTURES, `${name}-${colorScheme}.png`) });
    // The rules about structure give the same in both, and take most of the time.
    const axe = new AxeBuilder({ page }).setLegacyMode();
    const rules = colorScheme === "dark" ? axe.withRules(["color-contrast", "scrollable-region-focusable"]) : axe;
    const found = (await rules.analyze()).violations.filter(({ impact }) => impact !== "minor");
    const brief = found.map(({ id, nodes }) => `${id}: ${nodes[0]?.html} ${nodes[0]?.failureSummary}`);
    expect.soft(brief, `${name}, ${colorScheme}`).toEqual([]);
    const overflow = await page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
    expect.soft(overflow, `${name} scrolls sideways at ${size.width}`).toBeLessThanOrEqual(0);
  }
  await page.emulateMedia({ colorScheme: "light" });
  await page.setViewportSize(wide);
}
