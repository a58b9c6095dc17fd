// Folds like resources together, until a stack's graph is small enough to read.
import type { Resource } from "./model";

/** One box of the graph: a resource, or several. */
export interface Item {
  key: string;
  resources: Resource[];
  /** The keys of those that it depends on. */
  before: Set<string>;
}

const MOST_ITEMS = 120;
const MOST_EDGES = 400;
/** Fewer like resources than this stay apart, if there is room. */
const LEAST_FOLDED = 6;
/** The most that a fold can open into. */
export const MOST_OPENED = 60;

/** The length of the longest chain of dependencies below each resource. */
function depths(resources: Resource[]): Map<Resource, number> {
  const found = new Map(resources.map((resource) => [resource, 0]));
  const waiting = new Map(resources.map((resource) => [resource, resource.before.length]));
  const ready = resources.filter((resource) => resource.before.length === 0);
  for (const resource of ready) {
    for (const next of resource.after) {
      const left = (waiting.get(next) ?? 0) - 1;
      waiting.set(next, left);
      found.set(next, Math.max(found.get(next) ?? 0, (found.get(resource) ?? 0) + 1));
      if (left === 0) ready.push(next);
    }
  }
  return found;
}

function group(
  resources: Resource[],
  keyOf: (resource: Resource) => string,
  isFolded: (key: string, size: number) => boolean,
): Item[] {
  const sizes = new Map<string, number>();
  resources.forEach((resource) => sizes.set(keyOf(resource), (sizes.get(keyOf(resource)) ?? 0) + 1));
  // No resource's path starts with a slash.
  const itemKey = (resource: Resource): string => {
    const key = keyOf(resource);
    return isFolded(`/${key}`, sizes.get(key) ?? 0) ? `/${key}` : resource.path;
  };
  const keys = new Map(resources.map((resource) => [resource, itemKey(resource)]));
  const items = new Map<string, Item>();
  for (const [resource, key] of keys) {
    const item = items.get(key) ?? { key, resources: [], before: new Set() };
    items.set(key, item);
    item.resources.push(resource);
    resource.before.forEach((other) => item.before.add(keys.get(other) ?? key));
    item.before.delete(key);
  }
  return [...items.values()];
}

/** Drops each edge that a longer way implies. The items are in the order of their dependencies. */
function thin(items: Item[]): void {
  const below = new Map<string, Set<string>>();
  for (const item of items) {
    const implied = new Set([...item.before].flatMap((key) => [...(below.get(key) ?? [])]));
    below.set(item.key, new Set([...implied, ...item.before]));
    implied.forEach((key) => item.before.delete(key));
  }
}

/** The boxes for the resources of one stack, dependencies first. `opened` is the key of a fold to leave open. */
export function fold(resources: Resource[], opened: string | null): Item[] {
  const found = depths(resources);
  const depth = (resource: Resource): number => found.get(resource) ?? 0;
  const sorted = resources.toSorted((one, other) => depth(one) - depth(other));
  const band = Math.ceil((1 + Math.max(0, ...sorted.slice(-1).map(depth))) / 20);
  const byType = (resource: Resource): string => `${depth(resource)} ${resource.type}`;
  const ways: [(resource: Resource) => string, number][] = [
    [byType, LEAST_FOLDED],
    [byType, 2],
    [(resource) => String(depth(resource)), 2],
    [(resource) => `band ${Math.floor(depth(resource) / band)}`, 2],
  ];
  for (const [keyOf, least] of ways) {
    const edges = (items: Item[]): number => items.reduce((sum, item) => sum + item.before.size, 0);
    const closed = group(sorted, keyOf, (_, size) => size >= least);
    if (closed.length > MOST_ITEMS) continue;
    if (edges(closed) > MOST_ITEMS) thin(closed);
    if (edges(closed) > MOST_EDGES) continue;
    const open = group(sorted, keyOf, (key, size) => size >= least && (key !== opened || size > MOST_OPENED));
    if (edges(open) > MOST_ITEMS) thin(open);
    return edges(open) > 2 * MOST_EDGES ? closed : open;
  }
  return [];
}
