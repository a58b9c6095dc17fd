// Looking at stacks.
import { readFileSync } from "node:fs";
import { join } from "node:path";

import { button, confirm, expect, inspect, link, region, status, test } from "./fixtures";
import { REPOSITORY, hot } from "./host";

const WAITING = hot({
  handle: { type: "OS::Heat::WaitConditionHandle" },
  gate: { type: "OS::Heat::WaitCondition", properties: { handle: { get_resource: "handle" }, timeout: 3600 } },
  after: { type: "OS::Heat::None", depends_on: "gate" },
  aside: { type: "OS::Heat::None" },
});

test("a real application is shown as a graph that opens into its nested stacks", async ({ page, own, open }) => {
  await own.serve();
  const read = (name: string): string => readFileSync(join(REPOSITORY, "templates/three-tier", name), "utf8");
  const files = Object.fromEntries(["app.sh", "database.sh", "machine.yaml", "proxy.sh"].map((it) => [it, read(it)]));
  const stack = await own.begin("shop", { template: read("stack.yaml"), files, tags: "production" });
  await expect(() => own.ask("POST", `${stack.path}/resources/database_ready/signal`, { status: "SUCCESS" })).toPass();
  await own.settled(stack);
  await own.create("broken", { template: hot({ a: { type: "OS::Heat::TestResource", properties: { fail: true } } }) });
  await own.begin("waiting", { template: WAITING });

  await open("#/stacks", "demo", own);
  const listed = region(page, "Stacks").getByRole("link");
  await expect(listed).toHaveText(["waiting", "broken", "shop"]);
  await inspect(page, "stacks");
  await link(page, "Failed 1").click();
  await expect(listed).toHaveText(["broken"]);
  await page.getByLabel("Search stacks").fill("produc");
  await expect(page.getByText("No stack matches")).toBeVisible();
  await link(page, /^All \d/).click();
  await expect(listed).toHaveText(["shop"]);

  await listed.click();
  await expect(status(page)).toHaveText("Create complete");
  await expect(link(region(page, "Graph"), /^subnet /)).toBeVisible();
  await inspect(page, "graph");
  await link(page, /^Open database,/).click();
  await link(region(page, "Graph"), /^server /).click();
  await expect(region(page, "Resource")).toContainText("m1.small");
  await page.reload();
  await expect(region(page, "Resource")).toContainText(/database\/server.*Properties.*Attributes.*Events/s);
  await inspect(page, "resource");

  await page.goto(`${stack.page}/resources?search=Nova::Server`);
  await expect(region(page, "Resources").getByRole("link")).toHaveCount(4);
  await inspect(page, "resources");
  await link(page, "Events").click();
  await expect(region(page, "Events").getByRole("row").nth(1)).toContainText("Stack CREATE completed");
  await inspect(page, "events");
  await link(page, "Timeline").click();
  await expect(region(page, "Timeline")).toContainText("Critical");
  await inspect(page, "timeline");
});

test("the timeline says what waits for what, and carries on when the server restarts", async ({ page, own, open }) => {
  await own.serve();
  const stack = await own.begin("slow", { template: WAITING });
  await open(`${stack.page}/timeline`, "demo", own);
  const row = (name: string) => page.getByRole("row").filter({ has: link(page, name) });
  await expect(row("after")).toContainText(/Waiting.*gate/s);
  await inspect(page, "waiting");

  await own.kill();
  await expect(page.getByText("The server does not answer. This page")).toBeVisible();
  await own.serve();
  await expect(page.getByText("The server does not answer. This page")).toBeHidden();
  await own.ask("POST", `${stack.path}/resources/handle/signal`, { status: "SUCCESS" });
  await expect(status(page)).toHaveText("Create complete");
  await link(page, "Critical path").click();
  await expect(region(page, "Timeline").getByRole("link")).toHaveText(["handle", "gate", "after"]);
});

test("the root cause of a failure comes first, however deep it lies", async ({ page, host, open }) => {
  const inner = hot({ bad: { type: "OS::Heat::TestResource", properties: { fail: true } } });
  const template = hot({ fine: { type: "OS::Heat::None" }, tier: { type: "inner.yaml", depends_on: "fine" } });
  const stack = await host.create("deep", { template, files: { "inner.yaml": JSON.stringify(inner) } });
  await open(`${stack.page}/timeline`);
  await expect(page.getByRole("alert")).toContainText("The root causetier/bad:");
  await expect(region(page, "Timeline").getByRole("link").first()).toHaveText("tier/bad");
  await inspect(page, "failure");
});

test("an operation can be stopped", async ({ page, host, open }) => {
  await open((await host.begin("stopped", { template: WAITING })).page);
  await confirm(page, "Stop");
  await expect(status(page)).toHaveText("Create failed");
});

test("5,000 resources are folded and paged, so the page stays small", async ({ page, own, open }) => {
  await own.serve();
  const many = Array.from({ length: 5000 }, (_, at) => [`r${at}`, { type: "OS::Heat::None", depends_on: "first" }]);
  const template = hot({ first: { type: "OS::Heat::None" }, ...Object.fromEntries(many) });
  await open((await own.begin("large", { template })).page, "demo", own);
  await expect(status(page)).toHaveText("Create complete");
  const isSmall = async () => expect(await page.locator("*").count()).toBeLessThan(3000);
  await expect(region(page, "Graph").getByRole("link")).toHaveCount(2);
  await link(page, /^5,000 resources/).click();
  await expect(page.getByText("1 to 100 of 5,000")).toBeVisible();
  await isSmall();
  await page.getByLabel("Search resources").fill("r4999");
  await expect(region(page, "Resources").getByRole("link")).toHaveText(["r4999"]);
  for (const [tab, total] of [
    ["Timeline", "5,001"],
    ["Events", "10,004"],
  ] as const) {
    await link(page, tab).click();
    await button(page, "Next").click();
    await expect(page.getByText(`101 to 200 of ${total}`)).toBeVisible();
    await isSmall();
  }
});

test("the reference describes each type", async ({ page, open }) => {
  await open("#/types");
  await page.getByLabel("Search types").fill("cinder volume");
  await expect(link(page, "OS::Nova::Flavor")).toBeHidden();
  await inspect(page, "types");
  await link(page, "OS::Cinder::Volume").click();
  await expect(page.getByText("Holds data")).toBeVisible();
  await expect(page.getByRole("row", { name: /^size integer/ })).toContainText("Updates in place");
  await inspect(page, "type");
  await open("#/nowhere");
  await expect(page.getByRole("heading", { name: "No such page" })).toBeVisible();
});
