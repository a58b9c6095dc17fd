// A stack's revisions, for the history and for the start of an update.
import { type StackPath, api, call } from "./client";
import type { RevisionHead, Sources } from "./schema";

const REVISION = "/v1/{project}/stacks/{stack}/{id}/revisions/{name}";

export async function sourcesOf(path: StackPath, revision: number, signal?: AbortSignal): Promise<Sources> {
  return (await call(api.GET(REVISION, { params: { path: { ...path, name: String(revision) } }, signal }))).sources;
}

/** The same, with each number that a float would change kept as it was written, for `JSON.stringify`. */
export async function exactSourcesOf(path: StackPath, revision: number, signal: AbortSignal): Promise<Sources> {
  const params = { path: { ...path, name: String(revision) } };
  const { rawJSON } = JSON as unknown as { rawJSON: (text: string) => unknown };
  const exact = (_: string, value: unknown, { source = "" } = {}): unknown =>
    typeof value === "number" && String(value) !== source ? rawJSON(source) : value;
  const text = await call(api.GET(REVISION, { params, signal, parseAs: "text" }));
  const [plain, raw] = [undefined, exact].map((reviver) => (JSON.parse(text, reviver) as { sources: Sources }).sources);
  return { ...(plain as Sources), environment: (raw as Sources).environment };
}

export async function revisionsOf(path: StackPath, signal?: AbortSignal): Promise<RevisionHead[]> {
  return (await call(api.GET("/v1/{project}/stacks/{stack}/{id}/revisions", { params: { path }, signal }))).revisions;
}

export async function latestRevision(path: StackPath, signal?: AbortSignal): Promise<number> {
  return (await revisionsOf(path, signal)).at(-1)?.revision ?? 1;
}
