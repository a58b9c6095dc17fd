// One stack's resources as a live graph, or as a list. Both open into nested stacks.
import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";

import { type Tone, count, matches, statusText, toneOf } from "../format";
import { href, hrefHere, useRoute } from "../router";
import { Icon } from "../ui/icon";
import { Choices, Paged, Search, Status, Table } from "../ui/parts";
import { Empty } from "../ui/states";
import { type Item, MOST_OPENED, fold } from "./fold";
import { BOX, draw } from "./layout";
import type { Model, Resource } from "./model";

const WORST_FIRST: Tone[] = ["bad", "busy", "warn", "idle", "good"];

function inside(path: string): string {
  return hrefHere({ in: path, open: undefined, search: undefined, resource: undefined, fold: undefined });
}

function Trail({ path, root }: { path: string; root: string }): JSX.Element {
  const names = path ? path.split("/") : [];
  return (
    <nav class="trail" aria-label="Nested stacks">
      {[root, ...names].map((name, at) => (
        <span key={at}>
          {at > 0 && <Icon name="into" />}
          <a href={inside(names.slice(0, at).join("/"))} aria-current={at === names.length && "location"}>
            {name}
          </a>
        </span>
      ))}
    </nav>
  );
}

function useLevel(model: Model): [string, Resource[]] {
  const path = useRoute().query.get("in") ?? "";
  return [path, useMemo(() => (path ? (model.byPath.get(path)?.members ?? []) : model.top), [model, path])];
}

export function GraphView({ model, root }: { model: Model; root: string }): JSX.Element {
  const [{ query }, [path, resources]] = [useRoute(), useLevel(model)];
  const opened = query.get("open");
  const items = useMemo(() => fold(resources, opened), [resources, opened]);
  // A new status moves nothing.
  const shape = JSON.stringify(items.map((item) => [item.key, ...item.before]));
  // eslint-disable-next-line react-hooks/exhaustive-deps
  const drawing = useMemo(() => draw(items), [shape]);

  const [frame, [room, setRoom], [chosen, setZoom]] = [
    useRef<HTMLDivElement>(null),
    useState(1000),
    useState<number>(),
  ];
  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => setRoom(frame.current?.clientWidth ?? 0));
    if (frame.current) observer.observe(frame.current);
    return () => observer.disconnect();
  }, [frame, setRoom]);
  const zoom = chosen ?? Math.max(0.6, Math.min(1, (room - 56) / drawing.width));
  const selected = items.findIndex((item) =>
    item.resources.some((resource) => resource.path === query.get("resource")),
  );
  return (
    <>
      <div class="row tools spread">
        <Trail path={path} root={root} />
        <div class="row">
          {opened && (
            <a class="button" href={hrefHere({ open: undefined })}>
              Fold again
            </a>
          )}
          <button aria-label="Zoom out" onClick={() => setZoom(Math.max(0.3, zoom / 1.25))}>
            <Icon name="minus" />
          </button>
          <button onClick={() => setZoom(undefined)}>Fit</button>
          <button aria-label="Zoom in" onClick={() => setZoom(Math.min(2, zoom * 1.25))}>
            <Icon name="plus" />
          </button>
        </div>
      </div>
      <div class="graph" ref={frame} role="region" aria-label="Graph" tabIndex={0}>
        {items.length === 0 && <Empty title="It has no resources" />}
        <div class="paper" style={{ width: `${drawing.width * zoom}px`, height: `${drawing.height * zoom}px` }}>
          <div style={{ transform: `scale(${zoom})` }}>
            <svg width={drawing.width} height={drawing.height} aria-hidden="true">
              {drawing.lines.map(({ from, to, path }) => (
                <path key={`${from} ${to}`} d={path} class={from === selected || to === selected ? "near" : ""} />
              ))}
            </svg>
            <ul>
              {items.map((item, place) => {
                const { x = 0, y = 0 } = drawing.corners[place] ?? {};
                const tone =
                  WORST_FIRST.find((tone) => item.resources.some(({ status }) => toneOf(status) === tone)) ?? "idle";
                const style = { left: `${x}px`, top: `${y}px`, width: `${BOX.width}px`, height: `${BOX.height}px` };
                const [only] = item.resources.length === 1 ? item.resources : [];
                return (
                  <li
                    key={item.key}
                    class={`node ${tone} ${only ? "" : "folded"} ${place === selected ? "selected" : ""}`}
                    style={style}
                  >
                    {only ? <One resource={only} /> : <Many item={item} tone={tone} />}
                  </li>
                );
              })}
            </ul>
          </div>
        </div>
      </div>
    </>
  );
}

function One({ resource: { path, own, type, status, members } }: { resource: Resource }): JSX.Element {
  return (
    <>
      <a href={hrefHere({ resource: path })} title={`${own}\n${type}\n${statusText(status)}`}>
        <Icon name={toneOf(status)} />
        <span>
          <strong>{own}</strong>
          <small>{type}</small>
          <span class="unseen">{statusText(status)}</span>
        </span>
      </a>
      {members.length > 0 && (
        <a class="into" href={inside(path)} aria-label={`Open ${own}, with ${count(members.length, "resource")}`}>
          {members.length}
          <Icon name="into" />
        </a>
      )}
    </>
  );
}

function Many({ item: { key, resources }, tone }: { item: Item; tone: Tone }): JSX.Element {
  const { parts, query } = useRoute();
  const types = new Set(resources.map(({ type }) => type));
  const alike = resources.filter(({ status }) => toneOf(status) === tone).length;
  const note = { bad: `, ${alike} failed`, busy: `, ${alike} in progress`, idle: "", warn: "", good: "" }[tone];
  const asList = href([...parts.slice(0, 3), "resources"], { in: query.get("in") ?? "", fold: key });
  return (
    <a href={resources.length <= MOST_OPENED ? hrefHere({ open: key }) : asList}>
      <Icon name={tone} />
      <span>
        <strong>
          {count(resources.length, "resource")}
          {note}
        </strong>
        <small>{types.size === 1 ? [...types] : count(types.size, "type")}</small>
      </span>
    </a>
  );
}

export function ResourceList({ model, root }: { model: Model; root: string }): JSX.Element {
  const [{ query }, [path, level]] = [useRoute(), useLevel(model)];
  const [search, tone, folded] = [query.get("search") ?? "", query.get("state"), query.get("fold")];
  const listed = useMemo(() => {
    // A search looks at every depth.
    const below = (): Resource[] =>
      [...model.byPath.values()].filter((resource) => !path || resource.path.startsWith(`${path}/`));
    const pool = folded
      ? (fold(level, null).find(({ key }) => key === folded)?.resources ?? [])
      : search || tone
        ? below()
        : level;
    return pool.filter(
      (resource) => matches(search, resource.path, resource.type) && (!tone || toneOf(resource.status) === tone),
    );
  }, [model, level, path, search, tone, folded]);
  return (
    <>
      <div class="row tools">
        <Search label="Search resources" />
        <Choices
          name="state"
          label="State"
          options={[
            ["", "All"],
            ["busy", "In progress"],
            ["bad", "Failed"],
          ]}
        />
        {(path || folded) && <Trail path={path} root={root} />}
      </div>
      {listed.length === 0 ? (
        <Empty title={search || tone ? "No resource matches" : "It has no resources"} />
      ) : (
        <Paged items={listed}>
          {(shown) => (
            <Table label="Resources" columns={["Resource", "Type", "Status", "Nested stack"]}>
              {shown.map((resource) => (
                <tr key={resource.path}>
                  <td>
                    <a class="name" href={hrefHere({ resource: resource.path })}>
                      {resource.path}
                    </a>
                  </td>
                  <td>{resource.type}</td>
                  <td>
                    <Status status={resource.status} />
                  </td>
                  <td>
                    {resource.members.length > 0 && (
                      <a href={inside(resource.path)}>{count(resource.members.length, "resource")}</a>
                    )}
                  </td>
                </tr>
              ))}
            </Table>
          )}
        </Paged>
      )}
    </>
  );
}
