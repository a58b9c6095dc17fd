// A stack's revisions, and how each differs from an earlier one.
import type { JSX } from "preact";

import { useLoad } from "../api/load";
import { revisionsOf } from "../api/revisions";
import { Differences } from "../change/differences";
import { go, href, hrefHere, useRoute } from "../router";
import { Paged, Status, Table, Time } from "../ui/parts";
import { Empty, Shown } from "../ui/states";
import type { Live } from "./live";

export function History({ live: { path, epoch } }: { live: Live }): JSX.Element {
  const [revisions, { query }] = [useLoad(path.id, (signal) => revisionsOf(path, signal), epoch), useRoute()];
  return (
    <Shown of={revisions}>
      {(all) => {
        const chosen = Number(query.get("revision")) || (all.at(-1)?.revision ?? 0);
        const since = Number(query.get("since") ?? all.findLast(({ revision }) => revision < chosen)?.revision ?? 0);
        return all.length === 0 ? (
          <Empty title="It has no revisions" />
        ) : (
          <>
            <Paged items={all.toReversed()}>
              {(shown) => (
                <Table label="Revisions" columns={["Revision", "Status", "By", "Began", "Changes"]}>
                  {shown.map(({ revision, status, user_name, time, changes }) => (
                    <tr key={revision} class={revision === chosen ? "chosen" : ""}>
                      <td class="tight">
                        <a
                          class="name"
                          href={hrefHere({ revision: String(revision), since: undefined })}
                          aria-current={revision === chosen}
                        >
                          Revision {revision}
                        </a>
                      </td>
                      <td>
                        <Status status={status} />
                      </td>
                      <td>{user_name}</td>
                      <td>
                        <Time at={time} />
                      </td>
                      <td>{changes.join("; ")}</td>
                    </tr>
                  ))}
                </Table>
              )}
            </Paged>
            <div class="row tools spread">
              <div class="row">
                <h2>Revision {chosen}</h2>
                <select
                  aria-label="Compared with"
                  value={since}
                  onChange={(event) => go(hrefHere({ since: event.currentTarget.value }))}
                >
                  <option value={0}>in full</option>
                  {all
                    .filter(({ revision }) => revision !== chosen)
                    .map(({ revision }) => (
                      <option key={revision} value={revision}>
                        compared with {revision}
                      </option>
                    ))}
                </select>
              </div>
              {chosen !== all.at(-1)?.revision && (
                <a class="button" href={href(["stacks", path.stack, path.id, "rollback"], { to: String(chosen) })}>
                  Plan a rollback to it
                </a>
              )}
            </div>
            <Differences path={path} since={since} until={chosen} />
          </>
        );
      }}
    </Shown>
  );
}
