// Where each box and line of a graph goes.
import { Graph, layout } from "@dagrejs/dagre";

import type { Item } from "./fold";

export const BOX = { width: 212, height: 56 };

interface Point {
  x: number;
  y: number;
}

export interface Drawing {
  width: number;
  height: number;
  /** The top left corner of each item, in their order. */
  corners: Point[];
  /** Each an SVG path, with the places of the two items among all. */
  lines: { from: number; to: number; path: string }[];
}

/** A curve through some points that leaves and meets each of them upright. */
function curve([first, ...rest]: Point[]): string {
  let last = first ?? { x: 0, y: 0 };
  const parts = rest.map((point) => {
    const [from, middle] = [last, (last.y + point.y) / 2];
    last = point;
    return `C${from.x},${middle} ${point.x},${middle} ${point.x},${point.y}`;
  });
  return `M${first?.x},${first?.y}${parts.join("")}`;
}

/** The lines to draw, by the items' places. One that a longer way already implies is left out. */
function edgesOf(items: Item[]): { from: number; to: number }[] {
  const places = new Map(items.map((item, place) => [item.key, place]));
  const before = items.map((item) => new Set([...item.before].flatMap((key) => places.get(key) ?? [])));
  return before.flatMap((direct, to) => {
    // Each is dropped at once, so that a ring among folds keeps one of its ways.
    for (const from of direct) {
      const reached = new Set([...direct].filter((other) => other !== from));
      reached.forEach((place) => place !== to && before[place]?.forEach((earlier) => reached.add(earlier)));
      if (reached.has(from)) direct.delete(from);
    }
    return [...direct].map((from) => ({ from, to }));
  });
}

export function draw(items: Item[]): Drawing {
  const edges = edgesOf(items);
  const isAlone = (place: number): boolean => !edges.some(({ from, to }) => from === place || to === place);
  const graph = new Graph()
    .setGraph({ rankdir: "TB", nodesep: 20, ranksep: 44, edgesep: 12 })
    .setDefaultEdgeLabel(() => ({}));
  items.forEach((_, place) => isAlone(place) || graph.setNode(String(place), { ...BOX }));
  edges.forEach(({ from, to }) => graph.setEdge(String(from), String(to)));
  if (edges.length > 0) layout(graph);

  // Those with no line stand in rows below the others.
  const { width = 0, height = -44 } = graph.graph() as { width?: number; height?: number };
  const [step, perRow] = [BOX.width + 20, Math.max(4, Math.floor((width + 20) / (BOX.width + 20)))];
  let loose = 0;
  const corners = items.map((_, place): Point => {
    const centre = graph.node(String(place)) as Point | undefined;
    if (centre) return { x: centre.x - BOX.width / 2, y: centre.y - BOX.height / 2 };
    const turn = loose++;
    return { x: (turn % perRow) * step, y: height + 44 + Math.floor(turn / perRow) * (BOX.height + 20) };
  });
  const lines = edges.map(({ from, to }) => {
    const side = (place: number, down: number): Point => ({
      x: (corners[place]?.x ?? 0) + BOX.width / 2,
      y: (corners[place]?.y ?? 0) + down,
    });
    // Every other point lies beside a rank that the line passes, and the rest between two.
    const { points } = graph.edge(String(from), String(to)) as { points: Point[] };
    const passed = points.slice(1, -1).filter((_, at) => at % 2 === 1);
    const beside = passed.flatMap(({ x, y }) => [
      { x, y: y - BOX.height / 2 },
      { x, y: y + BOX.height / 2 },
    ]);
    return { from, to, path: curve([side(from, BOX.height), ...beside, side(to, 0)]) };
  });
  const furthest = (of: (corner: Point) => number): number => Math.max(0, ...corners.map(of));
  return {
    width: Math.max(
      width,
      furthest(({ x }) => x + BOX.width),
    ),
    height: furthest(({ y }) => y + BOX.height),
    corners,
    lines,
  };
}
