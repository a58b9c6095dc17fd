// Follows one stack by the `watch` route. All else on its screens is loaded again when that has news.
import { useRef, useState } from "preact/hooks";

import { type ApiError, type StackPath, api, call } from "../api/client";
import { useLoad, usePoll } from "../api/load";
import type { Protected, Watch, WatchEvent } from "../api/schema";
import { type Model, modelOf } from "./model";

/** The events that are kept. A large create has two for each resource. */
const MOST_EVENTS = 100_000;

/** More than a host allows. */
const EVERY_DEPTH = 100;

export interface Live {
  path: StackPath;
  watch: Watch;
  events: WatchEvent[];
  /** It changes at each start and end of one of the root stack's operations. */
  epoch: string;
  model?: Model;
  modelError?: ApiError;
  protection: Protected[];
  reloadProtection: () => void;
}

export function useLive(path: StackPath): { live?: Live; error?: ApiError } {
  const [seen, setSeen] = useState<{ watch: Watch; events: WatchEvent[] }>();
  const log = useRef({ cursor: 0, events: [] as WatchEvent[], isFirst: true });
  const error = usePoll(path.id, async (signal, wait) => {
    const query = { after: String(log.current.cursor), wait: log.current.isFirst ? 0 : wait, linger: true };
    const watch = await call(api.GET("/v1/{project}/stacks/{stack}/{id}/watch", { params: { path, query }, signal }));
    const events =
      watch.events.length > 0 ? log.current.events.concat(watch.events).slice(-MOST_EVENTS) : log.current.events;
    log.current = { cursor: watch.cursor, events, isFirst: log.current.isFirst && watch.more };
    // Old events are read to their end first, so that no past operation passes for the present one.
    if (!log.current.isFirst) setSeen({ watch, events });
    return watch.more || watch.stack_status !== "DELETE_COMPLETE";
  });

  const epoch = seen?.events.findLast((event) => event.is_stack && event.path.length === 0)?.id ?? "";
  const graph = useLoad(
    path.id,
    async (signal) => {
      const params = { path, query: { nested_depth: EVERY_DEPTH } };
      return modelOf((await call(api.GET("/v1/{project}/stacks/{stack}/{id}/graph", { params, signal }))).graph.nodes);
    },
    seen?.watch.cursor,
  );
  const guards = useLoad(
    path.id,
    (signal) => call(api.GET("/v1/{project}/stacks/{stack}/{id}/protection", { params: { path }, signal })),
    epoch,
  );

  const rest = {
    model: graph.data,
    modelError: graph.error,
    protection: guards.data?.protected ?? [],
    reloadProtection: guards.reload,
  };
  return { error, live: seen && { path, ...seen, epoch, ...rest } };
}
