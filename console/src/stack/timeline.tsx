// One operation, as a bar for each action.
import type { JSX } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";

import type { Progress } from "../api/schema";
import { count, duration, matches, moment, statusText, toneOf } from "../format";
import { go, hrefHere, useRoute } from "../router";
import { Badge, Choices, Paged, Search, Status, Table } from "../ui/parts";
import { Callout, Empty } from "../ui/states";
import type { Model } from "./model";
import { type Operation, type Span, criticalPath, rootCause, waits } from "./operations";

export function Cause({ span }: { span: Span }): JSX.Element {
  return (
    <Callout tone="bad" title="The root cause">
      <p class="words">
        <a href={hrefHere({ resource: span.path })}>{span.path}</a>: {span.reason}
      </p>
    </Callout>
  );
}

/** The time, which moves on while `isTicking`. */
function useClock(isTicking: boolean): number {
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = isTicking ? setInterval(() => tick(Date.now()), 1000) : undefined;
    return () => clearInterval(timer);
  }, [isTicking]);
  return Date.now();
}

export function Timeline({
  operations,
  model,
  progress,
}: {
  operations: Operation[];
  model: Model;
  progress: Progress[];
}): JSX.Element {
  const { query } = useRoute();
  const operation = operations.find(({ id }) => id === query.get("operation")) ?? operations.at(-1);
  const isLatest = operation === operations.at(-1);
  if (!operation) return <Empty title="No operation is on record" />;
  const cause = rootCause(operation);
  return (
    <>
      {cause && !isLatest && <Cause span={cause} />}
      <div class="row tools">
        <select
          aria-label="Operation"
          value={operation.id}
          onChange={(event) => go(hrefHere({ operation: event.currentTarget.value }))}
        >
          {operations
            .slice(-100)
            .toReversed()
            .map(({ id, status, start }) => (
              <option key={id} value={id}>
                {statusText(status)}, {moment(start)}
              </option>
            ))}
        </select>
        <Search label="Search resources" />
        <Choices
          name="only"
          label="Actions"
          options={[
            ["", "All"],
            ["critical", "Critical path"],
            ["unfinished", "Unfinished"],
          ]}
        />
      </div>
      <Bars key={operation.id} operation={operation} model={model} progress={isLatest ? progress : undefined} />
    </>
  );
}

function Bars({
  operation,
  model,
  progress,
}: {
  operation: Operation;
  model: Model;
  progress?: Progress[];
}): JSX.Element {
  const { query } = useRoute();
  const [search, only] = [query.get("search") ?? "", query.get("only")];
  const critical = useMemo(() => criticalPath(operation, model), [operation, model]);
  const waiting = useMemo(
    () => (progress ? waits(operation, model, progress) : new Map<string, string>()),
    [operation, model, progress],
  );
  const { rows, lastSeen, isRunning } = useMemo(() => {
    const running = new Set(operation.spans.filter(({ end }) => end === undefined).map(({ path }) => path));
    const cause = rootCause(operation);
    const spans = operation.spans.filter((span) => span !== cause);
    const all: [string, Span?][] = [...(cause ? [cause] : []), ...spans].map((span) => [span.path, span]);
    waiting.forEach((_, path) => path && !running.has(path) && all.push([path]));
    const fits = (span?: Span): boolean =>
      only === "critical" ? !!span && critical.has(span) : !only || span?.end === undefined;
    return {
      rows: all.filter(([path, span]) => matches(search, path) && fits(span)),
      lastSeen: operation.spans.reduce(
        (last, { start, end }) => Math.max(last, end ?? start),
        operation.end ?? operation.start,
      ),
      isRunning: Boolean(progress) && (operation.end === undefined || running.size > 0),
    };
  }, [operation, waiting, critical, search, only, progress]);
  const now = useClock(isRunning);
  const end = isRunning ? Math.max(now, lastSeen) : lastSeen;
  const share = (milliseconds: number): string => `${(100 * milliseconds) / Math.max(1, end - operation.start)}%`;

  if (rows.length === 0) return <Empty title={search || only ? "No action matches" : "No resource was changed"} />;
  return (
    <>
      <p class="faint">
        {count(operation.spans.length, "action")} in {duration(end - operation.start)}, with {critical.size} on the
        critical path. {waiting.get("")}
      </p>
      <Paged items={rows}>
        {(shown) => (
          <Table label="Timeline" columns={["Resource", "Status", "When", "Took"]}>
            {shown.map(([path, span]) => {
              const [isCritical, took] = [span && critical.has(span), span && (span.end ?? end) - span.start];
              const note = span?.end === undefined ? waiting.get(path) : toneOf(span.status) === "bad" && span.reason;
              return (
                <tr key={span?.first ?? `/${path}`}>
                  <td>
                    <a class="name" href={hrefHere({ resource: path })}>
                      {path}
                    </a>{" "}
                    {isCritical && <Badge tone="warn">Critical</Badge>}
                  </td>
                  <td>{span ? <Status status={span.status} /> : <Badge>Waiting</Badge>}</td>
                  <td class="lane">
                    {span && (
                      <div
                        class="track"
                        role="img"
                        aria-label={`Began after ${duration(span.start - operation.start)}`}
                      >
                        <div
                          class={`bar ${toneOf(span.status)} ${isCritical ? "critical" : ""}`}
                          style={{ left: share(span.start - operation.start), width: share(took ?? 0) }}
                        />
                      </div>
                    )}
                    {note && <p class="faint clamp">{note}</p>}
                  </td>
                  <td class="tight">{took !== undefined && duration(took)}</td>
                </tr>
              );
            })}
          </Table>
        )}
      </Paged>
    </>
  );
}
