// One resource, in a panel beside the stack.
import type { ComponentChildren, JSX } from "preact";
import { useEffect, useMemo, useRef } from "preact/hooks";

import { OWN, api, call } from "../api/client";
import { useRights } from "../api/identity";
import { useLoad } from "../api/load";
import type { ResourceView } from "../api/schema";
import { go, href, hrefHere } from "../router";
import { Icon } from "../ui/icon";
import { Badge, Facts, Status, Time } from "../ui/parts";
import { Callout, Empty, Shown } from "../ui/states";
import { Result, Value } from "../ui/value";
import type { Live } from "./live";
import { type Model, type Resource, stackAround } from "./model";
import { Protect, isProtected } from "./protect";

const MOST_SHOWN = 30;

export function ResourcePanel({ live, model, path }: { live: Live; model: Model; path: string }): JSX.Element {
  const [panel, resource] = [useRef<HTMLElement>(null), model.byPath.get(path)];
  useEffect(() => {
    const opener = document.activeElement;
    panel.current?.focus({ preventScroll: true });
    return () => (opener instanceof HTMLElement ? opener.focus({ preventScroll: true }) : undefined);
  }, [panel]);
  const closed = hrefHere({ resource: undefined });
  const events = useMemo(
    () =>
      live.events
        .filter((event) => !event.is_stack && event.path.join("/") === path)
        .slice(-MOST_SHOWN)
        .reverse(),
    [live.events, path],
  );
  return (
    <section
      class="card panel"
      aria-label="Resource"
      ref={panel}
      tabIndex={-1}
      onKeyDown={(event) => event.key === "Escape" && !document.querySelector("dialog[open]") && go(closed)}
    >
      <div class="row spread">
        <h2>{path}</h2>
        <a class="button" href={closed} aria-label="Close">
          <Icon name="bad" />
        </a>
      </div>
      {resource ? (
        <Details live={live} model={model} resource={resource} version={events[0]?.id} />
      ) : (
        <Empty title="It is no longer in the stack" />
      )}
      <Part title="Events" isEmpty={events.length === 0}>
        <ul class="lines">
          {events.map((event) => (
            <li key={event.id}>
              <div class="row spread">
                <Status status={event.resource_status} />
                <Time at={event.event_time} />
              </div>
              {event.resource_status_reason !== "state changed" && <p class="words">{event.resource_status_reason}</p>}
            </li>
          ))}
        </ul>
      </Part>
    </section>
  );
}

function Part({
  title,
  isEmpty,
  children,
}: {
  title: string;
  isEmpty: boolean;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <>
      <h3>{title}</h3>
      {isEmpty ? <p class="faint">None.</p> : children}
    </>
  );
}

function links(resources: Resource[]): JSX.Element | null {
  const link = ({ path, own }: Resource): JSX.Element => (
    <a key={path} href={hrefHere({ resource: path })}>
      {own}
    </a>
  );
  const more = resources.length - MOST_SHOWN;
  return resources.length === 0 ? null : (
    <div class="row">
      {resources.slice(0, MOST_SHOWN).map(link)}
      {more > 0 && `and ${more} more`}
    </div>
  );
}

function Details({
  live,
  model,
  resource,
  version,
}: {
  live: Live;
  model: Model;
  resource: Resource;
  version?: string;
}): JSX.Element {
  const { isMember } = useRights();
  const path = { ...stackAround(model, live.path, resource.path), resource: resource.own };
  const values = useLoad(
    path.id,
    (signal) =>
      call(api.GET("/v1/{project}/stacks/{stack}/{id}/resources/{resource}/values", { params: { path }, signal })),
    version,
  );
  const reveal = async (name: string): Promise<unknown> => {
    const params = { path, query: { with_attr: [name] } };
    return (await call(api.GET("/v1/{project}/stacks/{stack}/{id}/resources/{resource}", { params }))).resource
      ?.attributes?.[name];
  };
  const doing = live.watch.progress.find((each) => each.path.join("/") === resource.path);
  return (
    <>
      <div class="row">
        <Status status={resource.status} />
        {isProtected(live, resource.path) && (
          <Badge>
            <Icon name="lock" /> Protected
          </Badge>
        )}
        {isMember && <Protect live={live} resource={resource.path} />}
      </div>
      {doing && <p class="words">{doing.message}</p>}
      <Shown of={values}>
        {({ resource: view, attributes }) => (
          <>
            {view.status.state === "FAILED" && <p class="words bad-text">{view.reason}</p>}
            {view.doubts.map(({ id, method, service }) => (
              <Callout
                key={id}
                tone="warn"
                title={`A ${method} to ${service} got no answer, and may still take effect`}
              />
            ))}
            <Facts
              of={[
                [
                  "Type",
                  resource.type.includes("::") ? (
                    <a href={href(["types", resource.type])}>{resource.type}</a>
                  ) : (
                    resource.type
                  ),
                ],
                ["Description", view.description],
                ["Physical id", view.physical_id && <Value of={view.physical_id} />],
                ["Depends on", links(resource.before)],
                ["Needed by", links(resource.after)],
              ]}
            />
            <Part title="Properties" isEmpty={Object.keys(view.properties).length === 0}>
              <Facts of={Object.entries(view.properties).map(([name, value]) => [name, <Value of={value} />])} />
            </Part>
            <Part title="Attributes" isEmpty={attributes.length === 0}>
              <Facts
                of={attributes.map((each) => [each.name, <Result of={each} reveal={() => reveal(each.name)} />])}
              />
            </Part>
            {isMember && <PluginLog view={view} version={version} />}
          </>
        )}
      </Shown>
    </>
  );
}

function PluginLog({ view, version }: { view: ResourceView; version?: string }): JSX.Element {
  const logs = useLoad(
    view.stack_id,
    async (signal) => {
      const { logs } = await call(api.GET("/v1/{project}/plugin_logs", { params: { path: OWN }, signal }));
      return logs.filter(
        ({ stack, resource, time }) =>
          stack === view.stack_name && resource === view.name && Date.parse(time) >= Date.parse(view.created_at),
      );
    },
    version,
  );
  return (
    <>
      <h3>Plugin log</h3>
      <Shown of={logs}>
        {(all) =>
          all.length === 0 ? (
            <p class="faint">None. Built-in plugins keep no log, and only an admin reads a shared one's.</p>
          ) : (
            all.slice(-MOST_SHOWN).map(({ time, lines }) => (
              <div key={time}>
                <Time at={time} />
                <pre class="log">{lines.map(({ level, text }) => `${level}: ${text}\n`)}</pre>
              </div>
            ))
          )
        }
      </Shown>
    </>
  );
}
