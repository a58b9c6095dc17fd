import type { JSX } from "preact";

import { api, call } from "../api/client";
import { useLoad } from "../api/load";
import { href } from "../router";
import { Badge, Table, Time } from "../ui/parts";
import { Empty, Shown } from "../ui/states";
import type { Live } from "./live";

export function SavedPlans({ live: { path, epoch } }: { live: Live }): JSX.Element {
  const saved = useLoad(
    path.id,
    (signal) => call(api.GET("/v1/{project}/stacks/{stack}/{id}/plans", { params: { path }, signal })),
    epoch,
  );
  return (
    <Shown of={saved}>
      {({ plans }) =>
        plans.length === 0 ? (
          <Empty title="No saved plans">
            <p>Save an update's plan to have someone else review and apply it.</p>
          </Empty>
        ) : (
          <Table label="Saved plans" columns={["Plan", "Saved by", "Saved", "For revision"]}>
            {plans.map(({ name, user_name, saved_at, revision, loses_data, stale }) => (
              <tr key={name}>
                <td>
                  <div class="row">
                    <a class="name" href={href(["stacks", path.stack, path.id, "plan", name])}>
                      {name}
                    </a>
                    {loses_data && <Badge tone="bad">Loses data</Badge>}
                    {stale && <Badge>Out of date</Badge>}
                  </div>
                </td>
                <td>{user_name}</td>
                <td>
                  <Time at={saved_at} />
                </td>
                <td>{revision}</td>
              </tr>
            ))}
          </Table>
        )
      }
    </Shown>
  );
}
