// Plugins and the audit log.
import { button, confirm, expect, inspect, link, region, test } from "./fixtures";
import { hot } from "./host";
import { puppet } from "./puppet";

test("an upgrade is reviewed, installed, revoked and found in the audit log", async ({ page, own, open }) => {
  await own.run("plugin", "keygen", "acme");
  await own.run("plugin", "trust", "acme.pub");
  const signed = async (version: string, methods: string[], properties: object): Promise<string> => {
    const capabilities = { cloud: [{ service: "network", methods, path: "/networks" }] };
    const file = own.write(`${version}.wasm`, puppet("acme", version, { name: "Acme::It", properties, capabilities }));
    await own.run("plugin", "sign", file, "--key", "acme.key");
    return file;
  };
  await own.run("plugin", "install", await signed("1.0.0", ["GET"], { colour: { type: "string" } }), "--yes");
  const upgrade = await signed("2.0.0", ["GET", "POST"], {});
  await own.serve();
  await own.create("network", { template: hot({ net: { type: "OS::Neutron::Net" } }) });

  await open("#/plugins?source=installed", "demo", own);
  await link(page, "acme").click();
  await expect(page.getByText("It may:")).toBeVisible();
  await expect(button(page, "Revoke")).toBeHidden();

  await open("#/plugins", "admin", own);
  await expect(link(page, "acme")).toBeVisible();
  await page.getByLabel("Search plugins").fill("ac");
  await inspect(page, "plugins");
  await link(page, "Review a file").click();
  await page.getByLabel("A signed plugin's file").setInputFiles(own.write("junk.wasm", "junk"));
  await expect(page.getByRole("alert")).toContainText("It cannot be installed");
  await page.getByLabel("A signed plugin's file").setInputFiles(upgrade);
  const changes = /What changes since 1\.0\.0.*New right.*Breaking.*colour/s;
  await expect(page.getByRole("main")).toContainText(changes);
  await button(page, "Install with these rights").click();
  await expect(page.getByRole("heading", { name: "acme 2.0.0", level: 1 })).toBeVisible();
  await expect(page.getByRole("main")).toContainText(changes);
  await inspect(page, "plugin");
  await confirm(page, "Revoke");
  await expect(page.getByText("Revoked", { exact: true })).toBeVisible();
  await confirm(page, "Reinstate");
  await expect(page.getByText("Current", { exact: true })).toBeVisible();

  await link(page, "Audit log").click();
  await expect(region(page, "Audit log")).toContainText(/admin.*revoke.*network POST/s);
  await inspect(page, "audit");
  await page.getByLabel("Search the log").fill("POST");
  await expect(region(page, "Audit log")).not.toContainText("revoke");
});
