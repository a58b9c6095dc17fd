// One stack: its head, its tabs, and the screens that change it.
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";

import { type StackPath, api, call } from "../api/client";
import { useRights } from "../api/identity";
import { useAction, useLoad } from "../api/load";
import type { StackDetail } from "../api/schema";
import { Delete, Rollback, SavedPlan } from "../change/deciding";
import { Update } from "../change/editing";
import { toneOf } from "../format";
import { href, useRoute } from "../router";
import { Confirmed } from "../ui/confirm";
import { Icon } from "../ui/icon";
import { Badge, PageHead, Status } from "../ui/parts";
import { Callout, Empty, Failed, Loading, Problem } from "../ui/states";
import { Drift } from "./drift";
import { Events } from "./events";
import { GraphView, ResourceList } from "./graph";
import { History } from "./history";
import { type Live, useLive } from "./live";
import { type Operation, operationsOf, rootCause } from "./operations";
import { Outputs } from "./outputs";
import { Protect, isProtected } from "./protect";
import { ResourcePanel } from "./resource";
import { SavedPlans } from "./saved-plans";
import { Cause, Timeline } from "./timeline";

const TABS = {
  graph: "Graph",
  resources: "Resources",
  timeline: "Timeline",
  events: "Events",
  outputs: "Outputs",
  drift: "Drift",
  history: "History",
  plans: "Saved plans",
};

const ABOVE: [string, string] = ["Stacks", "#/stacks"];

export function StackPage({ path }: { path: StackPath }): JSX.Element {
  const [{ live, error }, [, , , screen = "graph", name = ""]] = [useLive(path), useRoute().parts];
  const params = { path, query: { resolve_outputs: false } };
  const shown = useLoad(
    path.id,
    (signal) => call(api.GET("/v1/{project}/stacks/{stack}/{id}", { params, signal })),
    live?.epoch,
  );
  const [stack, failure] = [shown.data?.stack, error ?? shown.error];
  if (!live || !stack || (error && !error.mayPass && error.status < 500)) {
    return (
      <>
        <PageHead title={path.stack} above={ABOVE} />
        {failure ? <Failed error={failure} /> : <Loading />}
      </>
    );
  }
  if (screen === "update") return <Update path={path} epoch={live.epoch} status={live.watch.stack_status} />;
  if (screen === "rollback") return <Rollback path={path} epoch={live.epoch} />;
  if (screen === "delete") return <Delete path={path} epoch={live.epoch} />;
  if (screen === "plan") return <SavedPlan key={name} path={path} epoch={live.epoch} name={name} />;
  return (
    <>
      <Head live={live} stack={stack} />
      {error && !error.mayPass && <Problem error={error} title="This page may be out of date" />}
      <Tabs live={live} stack={stack} tab={screen} />
    </>
  );
}

function Head({ live, stack }: { live: Live; stack: StackDetail }): JSX.Element {
  const [{ isMember, identity }, resuming, { path, watch }] = [useRights(), useAction(), live];
  const [status, here] = [watch.stack_status, ["stacks", path.stack, path.id]];
  const act = (action: string): Promise<unknown> =>
    call(api.POST("/v1/{project}/stacks/{stack}/{id}/actions", { params: { path }, body: { [action]: null } }));
  const carryOn = (): void =>
    resuming.run(() => call(api.POST("/v1/{project}/stacks/{stack}/{id}/carry_on", { params: { path } })));
  const marks = (
    <>
      <span role="status">
        <Status status={status} />
      </span>
      {isProtected(live, null) && (
        <Badge>
          <Icon name="lock" /> Protected
        </Badge>
      )}
    </>
  );
  const isReshaping = ["CREATE_IN_PROGRESS", "UPDATE_IN_PROGRESS"].includes(status);
  return (
    <>
      <PageHead
        title={path.stack}
        above={ABOVE}
        beside={marks}
        about={stack.description !== "No description" && stack.description}
      >
        {isMember && status !== "DELETE_COMPLETE" && (
          <>
            {status === "UPDATE_IN_PROGRESS" && (
              <Confirmed label="Stop and roll back" title="Roll this update back?" work={() => act("cancel_update")}>
                <p>What it has made is deleted, and the stack returns to what it was.</p>
              </Confirmed>
            )}
            {isReshaping && (
              <Confirmed label="Stop" title="Stop this operation?" work={() => act("cancel_without_rollback")}>
                <p>The actions that have begun go on to their end, and no more are begun. Nothing is undone.</p>
              </Confirmed>
            )}
            <Protect live={live} resource={null} />
            <a class="button" href={href([...here, "delete"])}>
              Delete
            </a>
            <a class="button primary" href={href([...here, "update"])}>
              Update
            </a>
          </>
        )}
      </PageHead>
      {identity?.is_local && !watch.finished && !watch.running && !watch.more && !resuming.isBusy && (
        <Callout tone="warn" title="Its work was interrupted, and nothing is lost">
          <p>
            <button onClick={carryOn}>Carry on</button>
          </p>
        </Callout>
      )}
      <Problem error={resuming.error} title="It was not carried on" />
    </>
  );
}

function Tabs({ live, stack, tab }: { live: Live; stack: StackDetail; tab: string }): JSX.Element {
  const [{ path, watch, model }, selected] = [live, useRoute().query.get("resource")];
  const operations = useMemo(() => operationsOf(live.events), [live.events]);
  const cause = useMemo(() => operations.slice(-1).map(rootCause)[0], [operations]);
  const hasFailed = toneOf(watch.stack_status) === "bad";
  return (
    <>
      {cause && !watch.cancelled ? (
        <Cause span={cause} />
      ) : (
        hasFailed && <Callout tone="bad" title={watch.stack_status_reason} />
      )}
      <nav class="tabs" aria-label="Stack">
        {Object.entries(TABS).map(([name, label]) => (
          <a key={name} href={href(["stacks", path.stack, path.id, name])} aria-current={name === tab && "page"}>
            {label}
          </a>
        ))}
      </nav>
      <div class="beside">
        <div>
          <Tab live={live} stack={stack} tab={tab} operations={operations} />
        </div>
        {selected && model && <ResourcePanel key={selected} live={live} model={model} path={selected} />}
      </div>
    </>
  );
}

function Tab({
  live,
  stack,
  tab,
  operations,
}: {
  live: Live;
  stack: StackDetail;
  tab: string;
  operations: Operation[];
}): JSX.Element {
  const { model, modelError, watch } = live;
  if (tab === "events") return <Events events={live.events} />;
  if (tab === "history") return <History live={live} />;
  if (watch.stack_status === "DELETE_COMPLETE" && tab !== "timeline") {
    return (
      <Empty title="This stack has been deleted">
        <p>Its timeline, events and history stay for a while.</p>
      </Empty>
    );
  }
  if (tab === "outputs") return <Outputs live={live} stack={stack} />;
  if (tab === "drift") return <Drift live={live} operations={operations} />;
  if (tab === "plans") return <SavedPlans live={live} />;
  if (!model) return modelError ? <Failed error={modelError} /> : <Loading />;
  if (tab === "timeline") return <Timeline operations={operations} model={model} progress={watch.progress} />;
  return tab === "resources" ? (
    <ResourceList model={model} root={stack.stack_name} />
  ) : (
    <GraphView model={model} root={stack.stack_name} />
  );
}
