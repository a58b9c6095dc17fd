// The list of stacks, which follows their changes.
import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";

import { OWN, api, call } from "./api/client";
import { useRights } from "./api/identity";
import { usePoll, useSettled } from "./api/load";
import type { Overview, StackGlance } from "./api/schema";
import { toneOf } from "./format";
import { go, href, hrefHere, useRoute } from "./router";
import { Icon } from "./ui/icon";
import { Badge, Choices, PAGE, PageHead, Pager, Search, Status, Table, Time } from "./ui/parts";
import { Empty, Failed, Loading } from "./ui/states";

export function Stacks(): JSX.Element {
  const [{ query }, { identity, isMember, isAdmin }] = [useRoute(), useRights()];
  const page = Math.max(0, Math.floor(Number(query.get("page"))) || 0);
  const wanted = {
    search: useSettled(query.get("search")?.trim() ?? "", 150),
    state: query.get("state") ?? undefined,
    all_projects: query.has("all"),
    offset: page * PAGE,
    limit: PAGE,
  };
  const [overview, setOverview] = useState<Overview>();
  const [key, seen] = [JSON.stringify(wanted), useRef({ key: "", version: "" })];
  const error = usePoll(key, async (signal, wait) => {
    const after = seen.current.key === key ? seen.current.version : undefined;
    const now = await call(
      api.GET("/v1/{project}/overview", { params: { path: OWN, query: { ...wanted, after, wait } }, signal }),
    );
    seen.current = { key, version: now.version };
    setOverview(now);
    return true;
  });

  const create = isMember && (
    <a class="button primary" href="#/stacks/new">
      <Icon name="plus" /> Create stack
    </a>
  );
  const { in_progress = 0, failed = 0, complete = 0 } = overview?.counts ?? {};
  return (
    <>
      <PageHead title="Stacks">{create}</PageHead>
      <div class="row tools">
        <Search label="Search stacks" />
        <Choices
          name="state"
          label="State"
          options={[
            ["", `All ${in_progress + failed + complete}`],
            ["in_progress", `In progress ${in_progress}`],
            ["failed", `Failed ${failed}`],
            ["complete", `Complete ${complete}`],
          ]}
        />
        {isAdmin && !identity?.is_local && (
          <Choices
            name="all"
            label="Projects"
            options={[
              ["", "This project"],
              ["true", "All projects"],
            ]}
          />
        )}
      </div>
      {error && !(error.mayPass && overview) ? (
        <Failed error={error} />
      ) : !overview ? (
        <Loading />
      ) : overview.total > 0 ? (
        <>
          <Table
            label="Stacks"
            columns={["Stack", "Status", ...(wanted.all_projects ? ["Project"] : []), "Last operation"]}
          >
            {overview.stacks.map((stack) => (
              <Row key={stack.id} stack={stack} withProject={wanted.all_projects} />
            ))}
          </Table>
          <Pager page={page} total={overview.total} turn={(next) => go(hrefHere({ page: String(next) }))} />
        </>
      ) : wanted.search || wanted.state ? (
        <Empty title="No stack matches" />
      ) : (
        <Empty title="No stacks yet">
          <p>A stack is the servers, volumes and networks that one template describes.</p>
        </Empty>
      )}
    </>
  );
}

function Row({ stack, withProject }: { stack: StackGlance; withProject: boolean }): JSX.Element {
  return (
    <tr>
      <td>
        <div class="row">
          <a class="name" href={href(["stacks", stack.name, stack.id])}>
            {stack.name}
          </a>
          {stack.tags.slice(0, 8).map((tag) => (
            <Badge key={tag}>{tag}</Badge>
          ))}
        </div>
        {stack.description !== "No description" && <p class="faint clamp">{stack.description}</p>}
      </td>
      <td>
        <Status status={stack.status} />
        {toneOf(stack.status) === "bad" && <p class="faint clamp">{stack.status_reason}</p>}
      </td>
      {withProject && (
        <td>
          <code>{stack.project_id}</code>
        </td>
      )}
      <td>
        <Time at={stack.changed_at} />
      </td>
    </tr>
  );
}
