// A stack's revisions, for the history and for the start of an update.
import { type StackPath, api, call } from "./client";
import type { RevisionHead, Sources } from "./schema";

export async function sourcesOf(path: StackPath, revision: number, signal: AbortSignal): Promise<Sources> {
  const params = { path: { ...path, name: String(revision) } };
  return (await call(api.GET("/v1/{project}/stacks/{stack}/{id}/revisions/{name}", { params, signal }))).sources;
}

export async function revisionsOf(path: StackPath, signal: AbortSignal): Promise<RevisionHead[]> {
  return (await call(api.GET("/v1/{project}/stacks/{stack}/{id}/revisions", { params: { path }, signal }))).revisions;
}
