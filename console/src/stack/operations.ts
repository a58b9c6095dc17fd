// What a stack's events tell of its operations: each action's time, the cause of a failure, the
// critical path, and what is being waited for.
import type { Progress, WatchEvent } from "../api/schema";
import { some } from "../format";
import { type Model, type Resource, parentOf } from "./model";

/** One action on one resource. */
export interface Span {
  path: string;
  status: string;
  reason: string;
  start: number;
  /** None while it runs. */
  end?: number;
  /** The places of its first and last event, which order it where times are equal. */
  first: number;
  last: number;
}

export interface Operation {
  /** Its first event's. */
  id: string;
  status: string;
  start: number;
  end?: number;
  spans: Span[];
  /** The last word of each resource that has paused outside an action, as at a hook. */
  pauses: Map<string, string>;
}

const isRunning = (status: string): boolean => status.endsWith("_IN_PROGRESS");
const actionOf = (status: string): string => status.slice(0, status.indexOf("_"));

/** Oldest first. A rollback is a part of the operation that it undoes. */
export function operationsOf(events: WatchEvent[]): Operation[] {
  const all: Operation[] = [];
  const open = new Map<string, Span>();
  events.forEach(
    ({ id, is_stack, path: names, event_time, resource_status: status, resource_status_reason: reason }, place) => {
      const [path, time, key] = [names.join("/"), Date.parse(event_time), `${actionOf(status)} ${names.join("/")}`];
      if (is_stack && !path && isRunning(status) && !(actionOf(status) === "ROLLBACK" && all.length > 0)) {
        all.push({ id, status, start: time, spans: [], pauses: new Map() });
      }
      const operation = all.at(-1);
      if (!operation || (is_stack && path) || actionOf(status) === "SIGNAL") return;
      if (is_stack) return void Object.assign(operation, { status, end: isRunning(status) ? undefined : time });

      const begun = open.get(key);
      operation.pauses.delete(path);
      if (begun && !isRunning(status)) {
        Object.assign(begun, { status, reason, end: time, last: place });
        open.delete(key);
      } else if (isRunning(status) && !begun) {
        const span = { path, status, reason, start: time, first: place, last: Infinity };
        open.set(key, span);
        operation.spans.push(span);
      } else if (status.endsWith("_FAILED")) {
        operation.spans.push({ path, status, reason, start: time, end: time, first: place, last: place });
      } else if (operation.end === undefined) {
        operation.pauses.set(path, reason);
      }
    },
  );
  return all;
}

/** The first action that failed by itself, and not because one below it had. */
export function rootCause({ spans }: Operation): Span | undefined {
  const failed = spans.filter(({ status }) => status.endsWith("_FAILED"));
  const holders = new Set(failed.map(({ path }) => parentOf(path)));
  return failed.filter(({ path }) => !holders.has(path)).sort((one, other) => one.last - other.last)[0];
}

/** The chain of actions that has decided how long an operation takes: each waited for the one before. */
export function criticalPath({ spans }: Operation, model: Model): Set<Span> {
  const [byPath, byParent] = [new Map<string, Span[]>(), new Map<string, Span[]>()];
  const add = (map: Map<string, Span[]>, key: string, span: Span): void =>
    void (map.get(key)?.push(span) ?? map.set(key, [span]));
  for (const span of spans) {
    add(byPath, span.path, span);
    add(byParent, parentOf(span.path), span);
  }
  const latest = (some: Span[]): Span | undefined =>
    some.reduce<Span | undefined>((best, span) => (!best || span.last > best.last ? span : best), undefined);
  // A delete follows the edges backwards.
  const neighbours = (path: string): Span[] => {
    const { before = [], after = [] } = model.byPath.get(path) ?? {};
    return [path, ...[...before, ...after].map((other) => other.path)].flatMap((other) => byPath.get(other) ?? []);
  };
  const chain = new Set<Span>();
  const pending = [latest(byParent.get("") ?? spans)];
  for (const span of pending) {
    if (!span || chain.has(span)) continue;
    chain.add(span);
    pending.push(
      latest((byParent.get(span.path) ?? []).filter(({ first, last }) => first > span.first && last <= span.last)),
    );
    const isEarlier = ({ last }: Span): boolean => last < span.first;
    // The clean-up waits for all the rest, and what it deletes has left the graph.
    const isCleanUp = actionOf(span.status) === "DELETE" && !parentOf(span.path);
    pending.push(
      latest(neighbours(span.path).filter(isEarlier)) ??
        (isCleanUp && chain.size < 100 ? latest(spans.filter(isEarlier)) : undefined),
    );
  }
  return chain;
}

/** What each resource of a running operation is waiting for, by its path. */
export function waits(operation: Operation, model: Model, progress: Progress[]): Map<string, string> {
  const found = new Map<string, string>(operation.end === undefined ? operation.pauses : []);
  const running = operation.spans.filter(({ end }) => end === undefined).map(({ path }) => path);
  const [begun, unfinished] = [
    new Set(operation.spans.map(({ path }) => path)),
    new Set([...running, ...found.keys()]),
  ];
  const isBackwards = ["DELETE", "SUSPEND"].includes(actionOf(operation.status));
  const [next, needed] = isBackwards ? (["before", "after"] as const) : (["after", "before"] as const);
  // A set's loop takes in what is added to it.
  for (const path of operation.end === undefined ? unfinished : []) {
    model.byPath.get(path)?.[next].forEach((other) => begun.has(other.path) || unfinished.add(other.path));
  }
  const among = (resources: Resource[] = []): string =>
    some(resources.filter(({ path }) => unfinished.has(path)).map(({ own }) => own));
  for (const path of unfinished) {
    const resource = model.byPath.get(path);
    const names = among(begun.has(path) ? resource?.members : resource?.[needed]);
    if (names && !found.has(path)) found.set(path, `Waits for ${names}`);
  }
  progress.forEach(({ path, message }) => found.set(path.join("/"), message));
  return found;
}
