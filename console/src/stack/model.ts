// A stack's resources at every depth, by their paths.
import type { StackPath } from "../api/client";
import type { GraphNode } from "../api/schema";

export interface Resource extends GraphNode {
  path: string;
  /** The last name of its path. */
  own: string;
  /** The path of the resource whose nested stack it is in, or an empty one. */
  parent: string;
  /** Those of its own stack that it depends on, and that depend on it. */
  before: Resource[];
  after: Resource[];
  members: Resource[];
}

export interface Model {
  byPath: Map<string, Resource>;
  top: Resource[];
}

export function parentOf(path: string): string {
  return path.slice(0, Math.max(0, path.lastIndexOf("/")));
}

export function modelOf(nodes: GraphNode[]): Model {
  const byPath = new Map<string, Resource>();
  for (const node of nodes) {
    const [path, parent] = [node.name, parentOf(node.name)];
    byPath.set(path, {
      ...node,
      path,
      parent,
      own: path.slice(path.lastIndexOf("/") + 1),
      before: [],
      after: [],
      members: [],
    });
  }
  const top: Resource[] = [];
  for (const resource of byPath.values()) {
    (byPath.get(resource.parent)?.members ?? top).push(resource);
    for (const other of resource.depends_on.map((path) => byPath.get(path))) {
      if (other?.parent !== resource.parent) continue;
      resource.before.push(other);
      other.after.push(resource);
    }
  }
  return { byPath, top };
}

/** The address of the stack that a resource is in. */
export function stackAround(model: Model, root: StackPath, path: string): StackPath {
  const nested = model.byPath.get(parentOf(path))?.holds;
  return nested ? { ...root, stack: nested.name, id: nested.id } : root;
}
