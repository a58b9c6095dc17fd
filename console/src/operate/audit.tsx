// The audit log, from its newest line.
import type { JSX } from "preact";

import { OWN, api, call } from "../api/client";
import { useLoad, useSettled } from "../api/load";
import { hrefHere, useRoute } from "../router";
import { Badge, PageHead, Search, Table, Time } from "../ui/parts";
import { Empty, Shown } from "../ui/states";

export function Audit(): JSX.Element {
  const { query } = useRoute();
  const wanted = { search: useSettled(query.get("search") ?? "", 200), before: Number(query.get("page")) || undefined };
  const page = useLoad(JSON.stringify(wanted), (signal) =>
    call(api.GET("/v1/{project}/audit", { params: { path: OWN, query: wanted }, signal })),
  );
  return (
    <>
      <PageHead
        title="Audit log"
        about={`Each change that a plugin sent or was denied, and each change to the plugins${page.data ? `, on the host ${page.data.host}` : ""}.`}
      >
        <button onClick={page.reload}>Refresh</button>
      </PageHead>
      <div class="row tools">
        <Search label="Search the log" />
      </div>
      <Shown of={page}>
        {({ entries, earlier }) => (
          <>
            {entries.length === 0 ? (
              <Empty
                title={
                  earlier ? "Nothing in this part of the log" : wanted.search ? "No line matches" : "The log is empty"
                }
              />
            ) : (
              <Table label="Audit log" columns={["Time", "Who", "What", "Result"]}>
                {entries.map((entry, at) => (
                  <Line key={at} entry={entry} />
                ))}
              </Table>
            )}
            <div class="row pager">
              {wanted.before && (
                <a class="button" href={hrefHere({ page: undefined })}>
                  Newest
                </a>
              )}
              {earlier && (
                <a class="button" href={hrefHere({ page: String(earlier) })}>
                  Earlier
                </a>
              )}
            </div>
          </>
        )}
      </Shown>
    </>
  );
}

function Line({ entry }: { entry: Record<string, unknown> }): JSX.Element {
  const said = (...names: string[]): string =>
    names.flatMap((name) => (entry[name] ? [String(entry[name])] : [])).join(" ");
  const [isCall, result] = ["service" in entry, said("result")];
  return (
    <tr>
      <td>
        <Time at={said("timestamp")} />
      </td>
      <td>
        {isCall ? `${said("plugin")}, for ${said("stack")} / ${said("resource")}` : said("user")}
        <p class="faint">{said("tenant", "project") && `project ${said("tenant", "project")}`}</p>
      </td>
      <td>
        {isCall ? (
          <code>{said("service", "method", "path")}</code>
        ) : (
          said("message", "change", "plugin", "publisher", "endpoint", "phase", "quotas")
        )}
        {!isCall && <p class="faint">{said("digest").slice(0, 19)}</p>}
      </td>
      <td>
        {result && (
          <Badge tone={result.startsWith("2") ? "good" : result === "in-doubt" ? "warn" : "bad"}>{result}</Badge>
        )}
      </td>
    </tr>
  );
}
