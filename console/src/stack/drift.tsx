// What the last check found changed by hand.
import type { JSX } from "preact";

import { api, call } from "../api/client";
import { useRights } from "../api/identity";
import { useAction, useLoad } from "../api/load";
import type { ResourceView } from "../api/schema";
import { moment } from "../format";
import { href, hrefHere } from "../router";
import { Paged, Table } from "../ui/parts";
import { Callout, Empty, Problem, Shown } from "../ui/states";
import { Value } from "../ui/value";
import type { Live } from "./live";
import type { Operation } from "./operations";

function link({ path, name }: ResourceView): JSX.Element {
  const whole = [...path, name].join("/");
  return (
    <a class="name" href={hrefHere({ resource: whole })}>
      {whole}
    </a>
  );
}

export function Drift({
  live: { path, epoch, watch },
  operations,
}: {
  live: Live;
  operations: Operation[];
}): JSX.Element {
  const [action, { isMember }] = [useAction(), useRights()];
  const report = useLoad(
    path.id,
    (signal) => call(api.GET("/v1/{project}/stacks/{stack}/{id}/drift", { params: { path }, signal })),
    epoch,
  );
  const check = (): void =>
    action.run(() =>
      call(api.POST("/v1/{project}/stacks/{stack}/{id}/actions", { params: { path }, body: { check: null } })),
    );
  const last = operations.findLast(({ status }) => status.startsWith("CHECK_"));
  const hasFindings = Boolean(report.data?.drift.length || report.data?.failed.length);
  return (
    <>
      <div class="row tools spread">
        <p class="faint">
          A check compares the cloud with the template, and changes nothing.{" "}
          {last && `The last began on ${moment(last.start)}.`}
        </p>
        <div class="row">
          {isMember && hasFindings && (
            <a class="button" href={href(["stacks", path.stack, path.id, "update"], { converge: "true" })}>
              Put it back
            </a>
          )}
          <button disabled={action.isBusy || watch.stack_status.endsWith("_IN_PROGRESS")} onClick={check}>
            Check now
          </button>
        </div>
      </div>
      <Problem error={action.error} title="The check did not begin" />
      <Shown of={report}>
        {({ drift, failed }) => (
          <>
            {failed.slice(0, 20).map((view) => (
              <Callout
                key={view.stack_id + view.name}
                tone="bad"
                title={view.is_unfit ? "Gone, or out of service" : "Its check failed"}
              >
                <p class="words">
                  {link(view)}: {view.reason}
                </p>
              </Callout>
            ))}
            {failed.length > 20 && <p>{failed.length - 20} more have failed it.</p>}
            {!hasFindings && (
              <Empty
                title={
                  !last
                    ? "No check is on record"
                    : last.end === undefined
                      ? "Checking…"
                      : last.status === "CHECK_COMPLETE"
                        ? "No drift is known"
                        : "The last check did not complete"
                }
              />
            )}
            {drift.length > 0 && (
              <Paged items={drift.flatMap((view) => view.drift.map((each) => ({ view, ...each })))}>
                {(shown) => (
                  <Table label="Drift" columns={["Resource", "Property", "In the template", "In the cloud"]}>
                    {shown.map(({ view, property, expected, actual }, at) => (
                      <tr key={at}>
                        <td>{link(view)}</td>
                        <td>
                          <code>{property}</code>
                        </td>
                        <td>
                          <Value of={expected} />
                        </td>
                        <td>
                          <Value of={actual} />
                        </td>
                      </tr>
                    ))}
                  </Table>
                )}
              </Paged>
            )}
          </>
        )}
      </Shown>
    </>
  );
}
