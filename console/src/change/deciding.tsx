// The changes that need no form: a saved plan, a rollback and a delete.
import type { JSX } from "preact";

import { api, call } from "../api/client";
import { useRights } from "../api/identity";
import { type Loaded, useLoad } from "../api/load";
import { latestRevision } from "../api/revisions";
import { moment } from "../format";
import { go, useRoute } from "../router";
import { Confirmed } from "../ui/confirm";
import { PageHead } from "../ui/parts";
import { Callout, Loading, Problem, Shown } from "../ui/states";
import { Differences } from "./differences";
import { type Readable, Review } from "./review";
import { gist } from "./steps";
import { CHANGED, ForMembers, type Moment, PLAN, SAVED, addressOf } from "./common";

export function SavedPlan({ path, epoch, name }: Moment & { name: string }): JSX.Element {
  const [params, { isMember }] = [{ path: { ...path, name } }, useRights()];
  const saved = useLoad(name, (signal) => call(api.GET(SAVED, { params, signal })), epoch);
  const apply = (saved_at: string): Promise<void> =>
    call(api.POST(`${SAVED}/apply`, { params, body: { saved_at } })).then(() => go(addressOf(path, "timeline")));
  const about =
    saved.data &&
    `Saved by ${saved.data.user_name} on ${moment(saved.data.saved_at)}, for revision ${saved.data.revision}.`;
  return (
    <>
      <PageHead title={`The plan ${name}`} above={[path.stack, addressOf(path, "plans")]} about={about} />
      <Shown of={saved}>
        {(plan) => (
          <>
            {plan.stale && <Callout tone="warn" title="The stack has changed since, so it cannot be applied" />}
            <Review
              of={plan}
              stack={path.stack}
              label="Apply"
              apply={isMember && !plan.stale ? () => apply(plan.saved_at) : undefined}
            >
              {isMember && (
                <Confirmed
                  label="Discard"
                  title={`Discard the plan ${name}?`}
                  work={() => call(api.DELETE(SAVED, { params })).then(() => go(addressOf(path, "plans")))}
                >
                  <p>The stack stays as it is.</p>
                </Confirmed>
              )}
            </Review>
            <h2>What it is given</h2>
            <Differences path={path} since={plan.revision} until={plan.sources} />
          </>
        )}
      </Shown>
    </>
  );
}

/** A plan that follows its stack, and a test that it still holds, for just before it is acted on. */
function usePlan(
  { path, epoch }: Moment,
  key: string,
  ask: () => Promise<Readable>,
): [Loaded<Readable & { revision: number }>, () => Promise<void>] {
  const dated = async () => ({ revision: await latestRevision(path), ...(await ask()) });
  const planned = useLoad(key, dated, epoch);
  const check = async (): Promise<void> => {
    const [shown, now] = [planned.data, planned.data && (await dated())];
    if (!shown || !now || (now.revision === shown.revision && gist(now.plan) === gist(shown.plan))) return;
    planned.reload();
    throw new Error(CHANGED);
  };
  return [planned, check];
}

export function Rollback({ path, epoch }: Moment): JSX.Element {
  const [to, { isMember }] = [Number(useRoute().query.get("to")) || null, useRights()];
  const asked = { params: { path }, body: { to } };
  const ask = () => call(api.POST("/v1/{project}/stacks/{stack}/{id}/rollback/plan", asked));
  const [planned, check] = usePlan({ path, epoch }, String(to), ask);
  const apply = async (): Promise<void> => {
    await check();
    await call(api.POST("/v1/{project}/stacks/{stack}/{id}/rollback", asked));
    go(addressOf(path, "timeline"));
  };
  return (
    <>
      <PageHead
        title={to ? `Roll back to revision ${to}` : "Roll back"}
        above={[path.stack, addressOf(path, "history")]}
        about="It is an update to the template and the parameters of that revision. It brings no data back."
      />
      <Shown of={planned}>
        {(plan) => (
          <>
            <Review of={plan} stack={path.stack} label="Roll back" apply={isMember ? apply : undefined} />
            {to && <Differences path={path} since={plan.revision} until={to} />}
          </>
        )}
      </Shown>
    </>
  );
}

const UNPLANNED = { plan: [] };

export function Delete({ path, epoch }: Moment): JSX.Element {
  // An update to an empty template does the same to each resource.
  const body = { template: { heat_template_version: "wallaby" } };
  const ask = () => call(api.PUT(PLAN, { params: { path }, body })).then(({ plan }) => ({ plan }));
  const [planned, check] = usePlan({ path, epoch }, path.id, ask);
  const apply = async (): Promise<void> => {
    await check();
    await call(api.DELETE("/v1/{project}/stacks/{stack}/{id}", { params: { path } }));
    go(addressOf(path, "timeline"));
  };
  return (
    <>
      <PageHead
        title={`Delete ${path.stack}`}
        above={[path.stack, addressOf(path)]}
        about="This deletes its resources and its snapshots, and cannot be undone."
      />
      <ForMembers>
        {!planned.data && <Problem error={planned.error} title="There is no plan, so any data in it may be lost" />}
        {planned.data || planned.error ? (
          <Review of={planned.data ?? UNPLANNED} stack={path.stack} label="Delete the stack" isGrave apply={apply} />
        ) : (
          <Loading />
        )}
      </ForMembers>
    </>
  );
}
