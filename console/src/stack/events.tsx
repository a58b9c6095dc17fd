import type { JSX } from "preact";
import { useMemo } from "preact/hooks";

import type { WatchEvent } from "../api/schema";
import { matches, toneOf } from "../format";
import { hrefHere, useRoute } from "../router";
import { Choices, Paged, Search, Status, Table, Time } from "../ui/parts";
import { Empty } from "../ui/states";

export function Events({ events }: { events: WatchEvent[] }): JSX.Element {
  const { query } = useRoute();
  const [search, tone] = [query.get("search") ?? "", query.get("state")];
  const listed = useMemo(() => {
    const fits = ({ path, resource_status, resource_status_reason }: WatchEvent): boolean =>
      (!tone || toneOf(resource_status) === tone) && matches(search, path.join("/"), resource_status_reason);
    return events.filter(fits).reverse();
  }, [events, search, tone]);
  return (
    <>
      <div class="row tools">
        <Search label="Search events" />
        <Choices
          name="state"
          label="State"
          options={[
            ["", "All"],
            ["bad", "Failures"],
          ]}
        />
      </div>
      {listed.length === 0 ? (
        <Empty title="No event matches" />
      ) : (
        <Paged items={listed}>
          {(shown) => (
            <Table label="Events" columns={["Time", "Resource", "Status", "Reason"]}>
              {shown.map((event) => (
                <tr key={event.id}>
                  <td>
                    <Time at={event.event_time} />
                  </td>
                  <td>
                    {event.is_stack ? (
                      <span class="faint">The stack {event.path.join("/")}</span>
                    ) : (
                      <a class="name" href={hrefHere({ resource: event.path.join("/") })}>
                        {event.path.join("/")}
                      </a>
                    )}
                  </td>
                  <td>
                    <Status status={event.resource_status} />
                  </td>
                  <td class="words">{event.resource_status_reason}</td>
                </tr>
              ))}
            </Table>
          )}
        </Paged>
      )}
    </>
  );
}
