// Changing stacks. Every change passes through a plan.
import { mkdirSync } from "node:fs";
import { join } from "node:path";

import type { Page } from "@playwright/test";

import { button, confirm, expect, inspect, link, region, status, test, write } from "./fixtures";
import { hot } from "./host";

const MAIN = `heat_template_version: wallaby
description: A database with a disk
parameters:
  size: {type: number, label: Disk size, description: In GiB, constraints: [range: {min: 1, max: 10}]}
  tier: {type: string, default: gold, constraints: [allowed_values: [gold, silver]]}
  password: {type: string, hidden: true}
resources:
  db:
    type: lib/db.yaml
    properties: {size: {get_param: size}}
  kept: {type: OS::Heat::Value, properties: {value: [{get_param: tier}, {get_param: password}]}}
outputs:
  kept: {value: {get_attr: [kept, value]}}
`;

const DB = `heat_template_version: wallaby
parameters: {size: {type: number}}
resources:
  disk:
    type: OS::Cinder::Volume
    properties: {size: {get_param: size}, description: {get_file: ../note.txt}}
`;

const disk = (name: string, size = 1) => hot({ [name]: { type: "OS::Cinder::Volume", properties: { size } } });

async function planUpdate(page: Page, template: object): Promise<void> {
  await link(page, "Update").click();
  await write(page, JSON.stringify(template));
  await button(page, "Show the plan").click();
}

test("a folder becomes a form, a plan and a stack, and an update keeps its secret", async ({ page, host, open }) => {
  mkdirSync(join(host.home, "site/lib"), { recursive: true });
  host.write("site/main.yaml", Buffer.from(`\ufeff${MAIN.replaceAll("\n", "\r\n")}`, "utf16le"));
  host.write("site/lib/db.yaml", DB.replace("description:", "descripton:"));
  host.write("site/note.txt", "Grüße");
  await open("#/stacks");
  await link(page, "Create stack").click();
  await page.getByLabel("Choose a folder").setInputFiles(join(host.home, "site"));
  const findings = page.getByRole("list", { name: "Findings" });
  await expect(findings).toContainText('did you mean "description"');
  await button(findings, "lib/db.yaml:6").click();
  await expect(page.locator(".cm-lintRange-error")).toHaveText("descripton");
  await inspect(page, "finding");
  await write(page, DB.replace("../", ""), "lib/db.yaml");

  await page.getByLabel("Stack name").fill("made");
  await page.getByLabel("password").fill("swordfish");
  await page.getByLabel("tier").selectOption("silver");
  await page.getByLabel("Disk size").fill("11");
  await expect(page.getByLabel("Disk size")).toHaveAttribute("aria-invalid", "true");
  await inspect(page, "form");
  await page.getByLabel("Disk size").fill("2");
  await button(page, "Show the plan").click();
  await expect(region(page, "Plan")).toContainText("db/disk");
  await button(page, "Create").click();
  await expect(status(page)).toHaveText("Create complete");

  await link(page, "Update").click();
  await page.getByLabel("Disk size").fill("3");
  await button(page, "Show the plan").click();
  await expect(page.getByRole("row", { name: /^db\/disk/ })).toContainText(/Update.*size: 2 → 3/s);
  await button(page, "Apply").click();
  await expect(status(page)).toHaveText("Update complete");
  const { stack } = await host.ask("GET", "/stacks/made");
  expect(stack.outputs[0].output_value).toEqual(["silver", "swordfish"]);
  await link(page, "Resources").click();
  await page.getByLabel("Search resources").fill("disk");
  await link(page, "db/disk").click();
  await expect(region(page, "Resource")).toContainText("Grüße");
});

test("a loss of data must be typed for, and a rename can keep the data", async ({ page, host, open }) => {
  const stack = await host.create("lossy", { template: disk("old") });
  const id = async (name: string) => (await host.ask("GET", `${stack.path}/resources/${name}`)).resource;
  const before = (await id("old")).physical_resource_id;
  await open(stack.page);
  await planUpdate(page, disk("new"));
  await expect(page.getByRole("alert")).toContainText("Data is lost in 1 resource");
  await expect(button(page, "Apply")).toBeDisabled();
  await inspect(page, "plan");
  await button(page, "Keep it, as new").click();
  await expect(page.getByText("Comes from old.")).toBeVisible();
  await button(page, "Apply").click();
  await expect(status(page)).toHaveText("Update complete");
  expect((await id("new")).physical_resource_id).toBe(before);
});

test("a plan that has been overtaken is shown again, and not applied", async ({ page, host, open }) => {
  const stack = await host.create("raced", { template: hot({}) });
  await open(stack.page);
  await planUpdate(page, hot({ a: { type: "OS::Heat::None" } }));
  await expect(button(page, "Apply")).toBeEnabled();
  await host.ask("PUT", stack.path, { template: disk("theirs") });
  await host.settled(stack);
  await button(page, "Apply").click();
  await expect(page.getByText("Data is lost in 1 resource")).toBeVisible();
  await expect(button(page, "Apply")).toBeDisabled();
  expect((await host.ask("GET", `${stack.path}/plans`)).plans).toEqual([]);
  await host.ask("GET", `${stack.path}/resources/theirs`);
});

test("a saved plan is applied, compared in the history and rolled back", async ({ page, host, open }) => {
  const value = (value: string) => hot({ a: { type: "OS::Heat::Value", properties: { value } } });
  const stack = await host.create("planned", { template: value("first") });
  await open(stack.page);
  await planUpdate(page, value("second"));
  await button(page, "Save").click();
  await page.getByRole("dialog").getByLabel("Name").fill("friday");
  await inspect(page, "dialog");
  await button(page.getByRole("dialog"), "Save").click();
  await expect(link(page, "friday")).toBeVisible();
  await inspect(page, "saved-plans");
  await link(page, "friday").click();
  await button(page, "Apply").click();
  await expect(status(page)).toHaveText("Update complete");

  await link(page, "History").click();
  await expect(page.locator(".removed")).toContainText(["first"]);
  await expect(page.locator(".added")).toContainText(["second"]);
  await inspect(page, "history");
  await link(page, "Revision 1").click();
  await link(page, "Plan a rollback to it").click();
  await expect(region(page, "Plan")).toContainText("second → first");
  await button(page, "Roll back").click();
  await expect(status(page)).toHaveText(/complete/);
  await link(page, "History").click();
  await expect(link(page, "Revision 3")).toBeVisible();
});

test("drift is found and put back", async ({ page, host, open }) => {
  const template = hot({ net: { type: "OS::Neutron::Net", properties: { name: "wanted" } } });
  const stack = await host.create("drifting", { template });
  const id = (await host.ask("GET", `${stack.path}/resources/net`)).resource.physical_resource_id;
  await host.renameNetwork(id, "by-hand");
  await open(`${stack.page}/drift`);
  await button(page, "Check now").click();
  await expect(region(page, "Drift")).toContainText("netnamewantedby-hand");
  await inspect(page, "drift");
  await link(page, "Put it back").click();
  await button(page, "Show the plan").click();
  await button(page, "Apply").click();
  await expect(status(page)).toHaveText("Update complete");
  await link(page, "Drift").click();
  await button(page, "Check now").click();
  await expect(status(page)).toHaveText("Check complete");
  await expect(page.getByText("No drift is known")).toBeVisible();
});

test("protection stops a delete, and a delete takes the stack's name", async ({ page, host, open }) => {
  const stack = await host.create("guarded", { template: disk("data") });
  await open(stack.page);
  await confirm(page, "Protect");
  await expect(page.getByText("Protected", { exact: true })).toBeVisible();
  await link(page, "Delete").click();
  await expect(region(page, "Plan")).toContainText("data is protected");
  await page.getByLabel("To accept the loss").fill("guarded");
  await expect(button(page, "Delete the stack")).toBeDisabled();
  await link(page, "guarded").click();
  await confirm(page, "Unprotect");
  await link(page, "Delete").click();
  await expect(page.getByText("Data is lost in 1 resource")).toBeVisible();
  await expect(button(page, "Delete the stack")).toBeDisabled();
  await inspect(page, "delete");
  await page.getByLabel("To accept the loss").fill("guarded");
  await button(page, "Delete the stack").click();
  await expect(status(page)).toHaveText("Delete complete");
  await link(page, "Graph").click();
  await expect(page.getByText("This stack has been deleted")).toBeVisible();
});

test("an update sends what was changed, exactly, and leaves what others have changed", async ({ page, host, open }) => {
  const parameters = {
    list: { type: "comma_delimited_list" },
    map: { type: "json" },
    words: { type: "json" },
    suffix: { type: "string", default: "default" },
  };
  const value = { list_join: ["|", ...Object.keys(parameters).map((name) => [{ get_param: name }])] };
  const template = hot({ kid: { type: "kid.yaml" } }, { parameters, outputs: { all: { value } } });
  const given = { list: ["x,1", "y"], map: '{"id": 9007199254740993, "k": "a"}', words: ["a"] };
  const files = { "kid.yaml": JSON.stringify(hot({})) };
  const stack = await host.create("exact", { template, files, parameters: given, tags: "one" });
  await open(`${stack.page}/update`);
  for (const [name, old, now] of [
    ["list", '"y"', '"z"'],
    ["map", '"a"', '"b"'],
    ["words", '"a"', '"a","b"'],
  ] as const) {
    const field = page.getByLabel(name, { exact: true });
    await field.fill((await field.inputValue()).replace(old, now));
  }
  await button(page, "Make it empty").click();
  const kid = JSON.stringify(hot({ added: { type: "OS::Heat::None" } }));
  await page.getByLabel("Choose files").setInputFiles(host.write("kid.yaml", kid));
  await button(page, "kid.yaml").click();
  await expect(page.getByRole("textbox", { name: "kid.yaml" })).toContainText("added");
  await button(page, "Show the plan").click();
  await expect(page.getByText(/^You have changed the file kid.yaml, the parameter list/)).toBeVisible();
  await page.goBack();
  await button(page, "Show the plan").click();
  await expect(region(page, "Plan")).toContainText("kid/added");

  await host.ask("PATCH", stack.path, { tags: "one,two", timeout_mins: 99 });
  await host.settled(stack);
  await expect(page.getByText("The stack has been updated since this form was opened")).toBeVisible();
  await button(page, "Apply").click();
  await expect(page.getByText("This is the plan now.")).toBeVisible();
  await button(page, "Apply").click();
  await expect(region(page, "Timeline")).toContainText("kid/added");
  const { outputs, tags, timeout_mins } = await host.settled(stack);
  const all = '["x,1", "z"]|{"id": 9007199254740993, "k": "b"}|["a", "b"]|';
  expect([outputs[0].output_value, tags, timeout_mins]).toEqual([all, ["one", "two"], 99]);
});

test("the plan of a delete follows its stack", async ({ page, host, open }) => {
  const stack = await host.create("grown", { template: hot({}) });
  await open(`${stack.page}/delete`);
  await page.getByLabel("To accept the loss").fill("grown");
  await host.ask("PUT", stack.path, { template: disk("theirs") });
  await expect(page.getByText("Data is lost in 1 resource")).toBeVisible();
  await expect(button(page, "Delete the stack")).toBeDisabled();
});
