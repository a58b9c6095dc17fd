// A stack's revisions, and how each differs from an earlier one.
import type { JSX } from "preact";

import type { StackPath } from "../api/client";
import { useLoad } from "../api/load";
import { revisionsOf, sourcesOf } from "../api/revisions";
import type { Sources } from "../api/schema";
import { go, href, hrefHere, useRoute } from "../router";
import { Diff } from "../ui/diff";
import { Paged, Status, Table, Time } from "../ui/parts";
import { Empty, Shown } from "../ui/states";
import { asText } from "../ui/value";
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

/** Each file's name and text. */
function texts(sources: Sources | undefined, asWritten: boolean): Map<string, string> {
  if (!sources) return new Map();
  const sections = Object.entries(sources.environment).filter(([, section]) => Object.keys(section).length > 0);
  return new Map([
    ["Template", (asWritten && sources.template_text) || `${asText(sources.template)}\n`],
    ["Parameters and environment", sections.length > 0 ? `${asText(Object.fromEntries(sections))}\n` : ""],
    ...Object.entries(sources.files).map(([name, text]): [string, string] => [`File ${name}`, text]),
  ]);
}

function Differences({ path, since, until }: { path: StackPath; since: number; until: number }): JSX.Element {
  const changed = useLoad(`${since} ${until}`, async (signal) => {
    const both = await Promise.all(
      [since, until].map((revision) => (revision ? sourcesOf(path, revision, signal) : Promise.resolve(undefined))),
    );
    const asWritten = both.every((sources) => !sources || sources.template_text);
    const [before, after] = [texts(both[0], asWritten), texts(both[1], asWritten)];
    const files = [...new Set([...after.keys(), ...before.keys()])].map((name) => ({
      name,
      before: before.get(name) ?? "",
      after: after.get(name) ?? "",
    }));
    return files.filter((file) => file.before !== file.after);
  });
  return (
    <Shown of={changed}>
      {(files) =>
        files.length > 0 ? (
          files.map((file) => <Diff key={file.name} {...file} />)
        ) : (
          <Empty title="Nothing that can be shown differs">
            <p>Hidden parameters are not compared.</p>
          </Empty>
        )
      }
    </Shown>
  );
}
