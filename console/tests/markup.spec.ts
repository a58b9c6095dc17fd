// Every text that a user or a plugin controls stays text.
import { button, expect, link, test, write } from "./fixtures";
import { hot } from "./host";
import { puppet } from "./puppet";

/** Markup that names its place. It has no slash or comma, which names and tags cannot hold. */
const evil = (place: string): string => `<img id=evil src=x onerror=alert(1)>"'&amp;${place}`;

test("markup is shown as it was written on every screen", async ({ page, own, open }) => {
  const type = {
    name: "Acme::Evil",
    description: evil("type"),
    support: { status: "DEPRECATED", message: evil("support") },
    properties: { p: { type: "string", description: evil("property"), default: evil("default") } },
    attributes: { out: { description: evil("attribute") } },
  };
  own.write("policy.toml", "tenants.max_plugins = 1");
  await own.run("plugin", "install", own.write("p.wasm", puppet("evil", "1.0.0", type)), "--dev", "--yes", "--private");
  await own.serve();
  const steps = [
    ["context.log", "info", evil("log")],
    ["context.progress", evil("progress")],
    ["try", ["cloud.send", "network", "POST", `/${evil("path")}`, {}]],
    ["fail", evil("reason")],
  ];
  const [name, file] = [evil("name"), `${evil("file")}.txt`];
  const constraints = [{ allowed_values: [evil("choice")], description: evil("constraint") }];
  const template = hot(
    {
      [name]: {
        type: "OS::Heat::Value",
        properties: { value: [{ get_param: evil("parameter") }, { get_file: file }] },
      },
      it: { type: "Acme::Evil", depends_on: name, properties: { script: JSON.stringify({ create: steps }) } },
    },
    {
      description: evil("description"),
      parameter_groups: [{ label: evil("group"), description: evil("about"), parameters: [evil("parameter")] }],
      parameters: {
        [evil("parameter")]: { type: "string", label: evil("label"), default: evil("choice"), constraints },
      },
      outputs: { [evil("output")]: { value: "javascript:alert(1)", description: evil("explained") } },
    },
  );
  const stack = await own.create("evil", { template, files: { [file]: evil("content") }, tags: evil("tag") });

  const shows = async (...places: string[]): Promise<void> => {
    for (const place of places) await expect(page.getByRole("main")).toContainText(evil(place));
    await expect(page.locator("#evil, a:not([href^='#/'])")).toHaveCount(0);
  };
  await open("#/stacks", "demo", own);
  await shows("description", "tag", "reason");
  await link(page, "evil").click();
  await page.locator(".node a", { hasText: name }).click();
  await shows("name", "reason", "choice", "content");
  for (const [screen, ...places] of [
    ["resources?resource=it", "name", "log", "default"],
    ["timeline", "name", "reason"],
    ["events", "name", "reason"],
    ["outputs", "output", "explained"],
    ["history", "file", "content"],
    ["delete", "name"],
    ["update", "group", "about", "label", "constraint", "choice", "file", "support"],
  ]) {
    await page.goto(`${stack.page}/${screen}`);
    await shows(...places);
  }
  await write(page, JSON.stringify(hot({ a: { type: "<img id=evil>" } })));
  await expect(page.getByRole("list", { name: "Findings" })).toContainText("<img id=evil>");
  await button(page, "Show the plan").click();
  await expect(page.getByRole("alert")).toContainText("<img id=evil>");
  await shows();

  await page.goto(`${own.url}#/types/Acme::Evil`);
  await shows("type", "support", "property", "attribute");
  await page.goto(`${own.url}#/types/${encodeURIComponent(evil("address"))}`);
  await shows("address");
  await open("#/audit", "admin", own);
  await shows("path");
});
