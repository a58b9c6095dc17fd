// `cresset type schema`, in a validator of the kind that editors have.
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";

import { Ajv } from "ajv";
import { parse } from "yaml";

import { expect, test } from "./fixtures";
import { REPOSITORY, hot } from "./host";

test("the schema takes each example, and refuses a slip", async ({ own }) => {
  const schema = JSON.parse(await own.run("type", "schema"));
  const isValid = new Ajv({ strict: false, inlineRefs: false, code: { optimize: false } }).compile(schema);
  const folder = join(REPOSITORY, "templates");
  const names = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".yaml"));
  expect(names.length).toBeGreaterThan(4);
  for (const name of names) {
    isValid(parse(readFileSync(join(folder, name), "utf8"), { merge: true }));
    expect(isValid.errors, name).toBeNull();
  }
  const volume = (properties: object) => hot({ a: { type: "OS::Cinder::Volume", properties } });
  expect(isValid(volume({ size: { get_param: "size" } }))).toBe(true);
  expect([volume({ sise: 1 }), volume({ size: [1] }), hot({ a: {} })].filter((it) => isValid(it))).toEqual([]);
});
