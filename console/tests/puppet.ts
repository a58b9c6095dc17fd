// Plugins made of the scriptable component in tests/plugins/puppet.
import { readFileSync } from "node:fs";
import { join } from "node:path";

import { REPOSITORY } from "./host";

function leb128(number: number): number[] {
  return number < 128 ? [number] : [(number & 127) | 128, ...leb128(number >> 7)];
}

/** A plugin with one type, which gains the property `script`. */
export function puppet(name: string, version: string, type: { name: string; [field: string]: unknown }): Buffer {
  const properties = { ...(type.properties as object), script: { type: "string", update_allowed: true } };
  const manifest = JSON.stringify({ format: 1, name, version, types: [{ ...type, properties }] });
  const section = Buffer.from(`\x10cresset-manifest${manifest}`);
  const component = readFileSync(join(REPOSITORY, "tests/plugins/puppet.wasm"));
  return Buffer.concat([component, Buffer.from([0, ...leb128(section.length)]), section]);
}
