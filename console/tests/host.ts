// The real binary, on a simulated cloud of its own.
import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { promisify } from "node:util";

import { expect } from "@playwright/test";

export const REPOSITORY = resolve(import.meta.dirname, "../..");
export const PASSWORD = "sim-password";

const TARGET = process.env.CARGO_TARGET_DIR ?? join(REPOSITORY, "target");
const BINARY = process.env.CRESSET ?? join(TARGET, "debug/cresset");

export type User = "demo" | "alt" | "admin" | "reader";

export interface Stack {
  /** Its path in the API. */
  path: string;
  /** Its address in the console. */
  page: string;
}

export function hot(resources: object, more: object = {}): object {
  return { heat_template_version: "wallaby", resources, ...more };
}

export class Host {
  readonly home = mkdtempSync(join(tmpdir(), "cresset-console-"));
  /** The console's address, once it runs. */
  url = "";
  private keystone = "";
  private process?: ChildProcess;
  private readonly env = { CRESSET_HOME: this.home, CRESSET_CACHE: join(TARGET, "tmp/code"), HOME: this.home };

  write(name: string, content: string | Uint8Array): string {
    writeFileSync(join(this.home, name), content);
    return join(this.home, name);
  }

  async run(...words: string[]): Promise<string> {
    const options = { env: this.env, cwd: this.home, maxBuffer: 1 << 26 };
    return (await promisify(execFile)(BINARY, ["--simulate", ...words], options)).stdout;
  }

  /** Starts `serve`, at its earlier address if it has run before. */
  serve(): Promise<void> {
    return this.start("serve", "--listen", this.url ? new URL(this.url).host : "127.0.0.1:0");
  }

  async start(...words: string[]): Promise<void> {
    const child = (this.process = spawn(BINARY, ["--simulate", ...words], { env: this.env, cwd: this.home }));
    let said = "";
    this.url = await new Promise((found, ended) => {
      const hear = (text: Buffer): void => {
        said = said.slice(-4000) + text.toString();
        this.keystone = /OS_AUTH_URL=(\S+)\n/.exec(said)?.[1] ?? this.keystone;
        const address = /(http:\S+\/console\/\S*)\n/.exec(said)?.[1];
        if (address) found(address);
      };
      [child.stdout, child.stderr].forEach((stream) => stream.on("data", hear));
      child.on("error", ended).on("exit", () => ended(new Error(said)));
    });
  }

  async kill(): Promise<void> {
    if (this.process?.kill("SIGKILL")) await once(this.process, "exit");
  }

  async remove(): Promise<void> {
    await this.kill();
    rmSync(this.home, { recursive: true });
  }

  async token(user: User): Promise<string> {
    const proof = { method: "password", user, password: PASSWORD, domain: "Default" };
    return (await this.send("POST", "../sign_in", { proof })).token;
  }

  /** A request below the user's own project, which must succeed. */
  async ask(method: string, path: string, body?: object, user: User = "demo") {
    return this.send(method, `../v1/-${path}`, body, await this.token(user));
  }

  private async send(method: string, path: string, body?: object, token = "") {
    const headers = { "Content-Type": "application/json", "X-Auth-Token": token };
    const answer = await fetch(new URL(path, this.url), { method, headers, body: JSON.stringify(body) });
    const text = await answer.text();
    expect(answer.ok, text).toBe(true);
    return text.startsWith("{") ? JSON.parse(text) : undefined;
  }

  /** Renames a network in the cloud, behind its stack's back. */
  async renameNetwork(id: string, name: string): Promise<void> {
    const url = new URL(`/network/v2.0/networks/${id}`, this.keystone).href;
    await this.send("PUT", url, { network: { name } }, await this.token("demo"));
  }

  async begin(name: string, body: object, user: User = "demo"): Promise<Stack> {
    const { stack } = await this.ask("POST", "/stacks", { stack_name: name, ...body }, user);
    return { path: `/stacks/${name}/${stack.id}`, page: `${this.url}#/stacks/${name}/${stack.id}` };
  }

  /** Creates a stack, and waits for the end of that, good or bad. */
  async create(name: string, body: object, user: User = "demo"): Promise<Stack> {
    const stack = await this.begin(name, body, user);
    await this.settled(stack, user);
    return stack;
  }

  async settled({ path }: Stack, user: User = "demo") {
    const show = async () => (await this.ask("GET", path, undefined, user)).stack;
    await expect.poll(async () => (await show()).stack_status, { intervals: [100] }).not.toContain("IN_PROGRESS");
    return show();
  }
}
