// Who sees what: signing in and out, roles, tenants, and the local console.
import { button, expect, inspect, link, region, status, test } from "./fixtures";
import { PASSWORD, hot } from "./host";

const WITH_SECRETS = {
  template: hot(
    {
      made: { type: "OS::Heat::RandomString", properties: { length: 24 } },
      copy: { type: "OS::Heat::Value", properties: { value: { get_param: "password" } } },
    },
    {
      parameters: {
        password: { type: "string", hidden: true },
        key: { type: "string", hidden: true, default: "tuna" },
      },
      outputs: { made: { value: { get_attr: ["made", "value"] } }, plain: { value: "for all" } },
    },
  ),
  parameters: { password: "swordfish" },
};

test("a shared address survives the sign-in, by keyboard alone, and a sign-out ends every tab", async ({
  page,
  host,
  context,
}) => {
  const stack = await host.create("shared", { template: hot({ a: { type: "OS::Heat::None" } }) });
  await page.goto(`${stack.page}/graph`);
  await page.getByLabel("User").focus();
  for (const typed of ["demo", "guess"]) {
    await page.keyboard.type(typed);
    await page.keyboard.press(typed === "demo" ? "Tab" : "Enter");
  }
  await expect(page.getByRole("alert")).toContainText("You are not signed in");
  await inspect(page, "sign-in");
  await page.getByLabel("Password", { exact: true }).fill(PASSWORD);
  await page.keyboard.press("Enter");

  const node = region(page, "Graph").getByRole("link");
  await expect(node).toBeVisible();
  for (let presses = 0; !(await node.evaluate((it) => it === document.activeElement)); presses++) {
    expect(presses).toBeLessThan(40);
    await page.keyboard.press("Tab");
  }
  await page.keyboard.press("Enter");
  await expect(region(page, "Resource")).toBeFocused();
  await page.keyboard.press("Escape");
  await expect(node).toBeFocused();
  expect(await context.cookies()).toEqual([]);

  const other = await context.newPage();
  await other.goto(stack.page);
  await expect(status(other)).toHaveText("Create complete");
  await button(page, "Sign out").click();
  await expect(button(other, "Sign in")).toBeVisible();
  await page.reload();
  await expect(button(page, "Sign in")).toBeVisible();
});

test("what was typed outlasts the end of a session", async ({ page, own, open }) => {
  await own.serve();
  await open("#/stacks/new", "demo", own);
  await page.getByLabel("Stack name").fill("half-done");
  await page.route("**/validate", (route) => route.continue({ headers: { "X-Auth-Token": "ended" } }), { times: 1 });
  await page.getByRole("textbox", { name: "Template" }).fill("heat_template_version: wallaby");
  await expect(page.getByText("Your session has ended")).toBeVisible();
  await page.getByLabel("User").fill("demo");
  await page.getByLabel("Password", { exact: true }).fill(PASSWORD);
  await button(page, "Sign in").click();
  await expect(page.getByLabel("Stack name")).toBeVisible();
  await expect(page.getByLabel("Stack name")).toHaveValue("half-done");
});

test("a reader is offered no change, and no screen is sent a secret unasked", async ({ page, host, open }) => {
  const stack = await host.create("secrets", WITH_SECRETS);
  const made = (await host.ask("GET", `${stack.path}/outputs/made`)).output.output_value;
  const bodies: Promise<string>[] = [];
  page.on("requestfinished", (sent) => {
    if (sent.url().includes("/v1/")) bodies.push(sent.response().then((it) => it?.text().catch(() => "") ?? ""));
  });
  const changes = /^(Create stack|Update|Delete|Protect|Review a file|Audit log|Reveal.*)$/;
  for (const user of ["reader", "demo"] as const) {
    await open("#/stacks", user);
    for (const [screen, seen] of [
      ["graph?resource=copy", "Attributes"],
      ["graph?resource=made", "length"],
      ["events", "Create complete"],
      ["history", "heat_template_version"],
      ["update", user === "reader" ? "You may only read" : "Show the plan"],
      ["outputs", "for all"],
    ] as const) {
      await page.goto(`${stack.page}/${screen}`);
      await expect(page.getByRole("main")).toContainText(seen);
      await expect(page.locator(".loading")).toHaveCount(0);
      if (user === "reader") await expect(link(page, changes).or(button(page, changes))).toHaveCount(0);
    }
    expect((await Promise.all(bodies)).filter((body) => new RegExp(`swordfish|tuna|${made}`).test(body))).toEqual([]);
  }
  await inspect(page, "outputs");
  await button(page, "Reveal made").click();
  await expect(page.getByText(made)).toBeVisible();

  await open("#/audit", "reader");
  await expect(page.getByRole("alert")).toContainText("You are not allowed to see this");
  await page.goto(`${stack.page}/delete`);
  await expect(page.getByText("You may only read in this project")).toBeVisible();
});

test("one tenant sees nothing of another's, and an admin sees both", async ({ page, own, open }) => {
  await own.serve();
  await open("#/stacks", "alt", own);
  await expect(page.getByText("No stacks yet")).toBeVisible();
  await inspect(page, "no-stacks");
  const template = hot({ a: { type: "OS::Heat::None" } });
  const theirs = await own.create("theirs", { template });
  await own.create("ours", { template }, "alt");
  await expect(region(page, "Stacks").getByRole("link")).toHaveText(["ours"]);
  await page.goto(`${own.url}#/stacks?all=true`);
  await expect(page.getByRole("alert")).toContainText("You are not allowed");
  await page.goto(theirs.page);
  await expect(page.getByRole("alert")).toContainText("Not found");
  await inspect(page, "not-found");
  await link(page, "Quotas").click();
  await expect(page.getByRole("heading", { level: 2 })).toHaveText(["alt"]);

  await open("#/stacks", "admin", own);
  await link(page, "All projects").click();
  await expect(region(page, "Stacks").getByRole("link")).toHaveText(["ours", "theirs"]);
  await link(page, "theirs").click();
  await expect(region(page, "Graph").getByRole("link")).toHaveCount(1);
  await link(page, "Quotas").click();
  await expect(page.getByRole("heading", { level: 2 })).toHaveCount(3);
  await inspect(page, "quotas");
});

test("no other site can frame it or read from it", async ({ page, host, request }) => {
  const headers = (await request.get(host.url)).headers();
  expect(headers["content-security-policy"]).toMatch(/^default-src 'none'.*frame-ancestors 'none'/);
  expect(headers["content-security-policy"]).not.toContain("unsafe");
  const asked = {
    method: "OPTIONS",
    headers: { Origin: "http://other.test", "Access-Control-Request-Method": "POST" },
  };
  const answer = await request.fetch(new URL("../v1/-/stacks", host.url).href, asked);
  expect(answer.headers()).not.toHaveProperty("access-control-allow-origin");
  // A link cannot sign its reader in as its writer.
  await page.goto(`${host.url}#token=${await host.token("alt")}`);
  await expect(button(page, "Sign in")).toBeVisible();
});

test("the local console opens only with the token in its address", async ({ page, own, request }) => {
  await own.run("stack", "create", "local", "-t", own.write("t.json", JSON.stringify(hot({}))));
  await own.start("console", "--no-browser");
  const [bare = "", token = ""] = own.url.split("#token=");
  await page.goto(bare);
  await expect(page.getByText("Open the address that")).toBeVisible();
  const stacks = new URL("../v1/-/stacks", bare).href;
  expect((await request.get(stacks, { headers: { "X-Auth-Token": "0".repeat(32) } })).status()).toBe(401);
  await page.goto(own.url);
  await link(page, "local").click();
  await expect(status(page)).toHaveText("Create complete");
  expect(page.url()).not.toContain(token);
});
