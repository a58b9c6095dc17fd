// The screens that change a stack. Each shows its plan first.
import type { ComponentChildren, JSX } from "preact";
import { useEffect, useState } from "preact/hooks";

import { OWN, type StackPath, api, call } from "../api/client";
import { useRights } from "../api/identity";
import { useAction, useLoad } from "../api/load";
import { revisionsOf, sourcesOf } from "../api/revisions";
import type { Plan, StackBody, StackDetail } from "../api/schema";
import { moment } from "../format";
import { go, href, useRoute } from "../router";
import { Confirmed } from "../ui/confirm";
import { PageHead } from "../ui/parts";
import { Callout, Empty, Loading, Problem, Shown } from "../ui/states";
import { asText } from "../ui/value";
import { type Draft, type Stored, changeBody, draftOf } from "./draft";
import { ChangeForm } from "./form";
import { Review } from "./review";
import { gist } from "./steps";

const PLAN = "/v1/{project}/stacks/{stack}/{id}/plan";
const SAVED = "/v1/{project}/stacks/{stack}/{id}/plans/{name}";

const CHANGED = "The stack has changed since this plan was made. This is the plan now.";

function addressOf({ stack, id }: StackPath, tab = "graph"): string {
  return href(["stacks", stack, id, tab]);
}

function ForMembers({ children }: { children: ComponentChildren }): JSX.Element {
  return useRights().isMember ? (
    <>{children}</>
  ) : (
    <Empty title="You may only read in this project">
      <p>A change takes the member role.</p>
    </Empty>
  );
}

/** A plan, with the request that it is for. */
interface Prepared {
  plan: Plan;
  body: StackBody;
  declared: string[];
}

interface Steps {
  initial: Draft;
  stored?: Stored;
  plan: (body: StackBody) => Promise<Plan>;
  review: (
    prepared: Prepared,
    more: { back: JSX.Element; show: (plan: Plan) => void; move: (from: string, to: string) => void },
  ) => JSX.Element;
}

/** The form, and then its plan. The form stays behind that, with all that was typed. */
function TwoSteps({ initial, stored, plan, review }: Steps): JSX.Element {
  const [[draft, setDraft], [prepared, setPrepared], planning] = [useState(initial), useState<Prepared>(), useAction()];
  const prepare = (now: Draft, declared: string[]): void =>
    planning.run(async () => {
      const body = changeBody(now, declared, stored);
      setPrepared({ plan: await plan(body), body, declared });
    });
  const isReviewing = prepared !== undefined;
  useEffect(() => document.getElementById("main")?.focus(), [isReviewing]);
  return (
    <>
      <div hidden={isReviewing}>
        <ChangeForm
          draft={draft}
          stored={stored}
          changed={setDraft}
          planning={planning}
          plan={(declared) => prepare({ ...draft, moves: {} }, declared)}
        />
      </div>
      {prepared && (
        <>
          <h2>The plan</h2>
          <Problem error={planning.error} title="There is no plan for that" />
          {review(prepared, {
            back: <button onClick={() => setPrepared(undefined)}>Back</button>,
            show: (now) => setPrepared({ ...prepared, plan: now }),
            move: (from, to) => prepare({ ...draft, moves: { ...prepared.body.moves, [from]: to } }, prepared.declared),
          })}
        </>
      )}
    </>
  );
}

export function Create(): JSX.Element {
  const params = { path: OWN };
  const create = async (body: StackBody): Promise<void> => {
    const { stack } = await call(api.POST("/v1/{project}/stacks", { params, body }));
    go(addressOf({ ...OWN, stack: body.stack_name ?? "", id: stack.id }));
  };
  return (
    <>
      <PageHead title="Create a stack" above={["Stacks", "#/stacks"]} />
      <ForMembers>
        <TwoSteps
          initial={draftOf()}
          plan={(body) => call(api.POST("/v1/{project}/plan", { params, body }))}
          review={({ plan, body }, { back }) => (
            <Review of={plan} stack={body.stack_name ?? ""} label="Create" apply={() => create(body)}>
              {back}
            </Review>
          )}
        />
      </ForMembers>
    </>
  );
}

async function storedOf(path: StackPath, signal: AbortSignal): Promise<Stored> {
  const latest = (await revisionsOf(path, signal)).at(-1)?.revision ?? 1;
  const { template, template_text, files, environment } = await sourcesOf(path, latest, signal);
  return { template: template_text ?? `${asText(template)}\n`, files, environment, environment_files: [] };
}

/** Applies an update as a saved plan, which the host holds to the harm that it has shown. */
async function applyAsShown(path: StackPath, { plan, body }: Prepared, show: (plan: Plan) => void): Promise<void> {
  const params = { path: { ...path, name: `console-${crypto.getRandomValues(new Uint32Array(2)).join("-")}` } };
  const now = await call(api.PATCH(SAVED, { params, body }));
  try {
    if (gist(now.plan) !== gist(plan.plan)) {
      show(now);
      throw new Error(CHANGED);
    }
    await call(api.POST(`${SAVED}/apply`, { params, body: {} }));
  } catch (error) {
    await api.DELETE(SAVED, { params }).catch(() => undefined);
    throw error;
  }
  go(addressOf(path, "timeline"));
}

function SaveAs({ path, body }: { path: StackPath; body: StackBody }): JSX.Element {
  const [name, setName] = useState("");
  const save = async (): Promise<void> => {
    if (!/^\w[\w.-]*$/.test(name)) throw new Error("Give it a name of letters, digits, _ . and -");
    await call(api.PATCH(SAVED, { params: { path: { ...path, name } }, body }));
    go(addressOf(path, "plans"));
  };
  return (
    <Confirmed label="Save" title="Save this plan for later" work={save}>
      <p>Any member can apply it, for as long as the stack does not change. It replaces one of the same name.</p>
      <label class="field">
        Name
        <input type="text" value={name} onInput={(event) => setName(event.currentTarget.value)} />
      </label>
    </Confirmed>
  );
}

export function Update({ path, stack }: { path: StackPath; stack: StackDetail }): JSX.Element {
  const [loaded, { query }] = [useLoad(path.id, (signal) => storedOf(path, signal)), useRoute()];
  return (
    <>
      <PageHead title={`Update ${path.stack}`} above={[path.stack, addressOf(path)]} />
      <ForMembers>
        <Shown of={loaded}>
          {(stored) => (
            <TwoSteps
              initial={{ ...draftOf(stack, stored), converges: query.has("converge") }}
              stored={stored}
              plan={(body) => call(api.PATCH(PLAN, { params: { path }, body }))}
              review={(prepared, { back, show, move }) => (
                <Review
                  of={prepared.plan}
                  stack={path.stack}
                  label="Apply"
                  move={move}
                  apply={() => applyAsShown(path, prepared, show)}
                >
                  {back}
                  <SaveAs path={path} body={prepared.body} />
                </Review>
              )}
            />
          )}
        </Shown>
      </ForMembers>
    </>
  );
}

export function SavedPlan({ path, name }: { path: StackPath; name: string }): JSX.Element {
  const [params, { isMember }] = [{ path: { ...path, name } }, useRights()];
  const saved = useLoad(name, (signal) => call(api.GET(SAVED, { params, signal })));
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
          </>
        )}
      </Shown>
    </>
  );
}

export function Rollback({ path }: { path: StackPath }): JSX.Element {
  const [to, { isMember }] = [Number(useRoute().query.get("to")) || null, useRights()];
  const asked = { params: { path }, body: { to } };
  const ask = () => call(api.POST("/v1/{project}/stacks/{stack}/{id}/rollback/plan", asked));
  const planned = useLoad(String(to), ask);
  const apply = async (shown: Plan): Promise<void> => {
    if (gist((await ask()).plan) !== gist(shown.plan)) {
      planned.reload();
      throw new Error(CHANGED);
    }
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
          <Review of={plan} stack={path.stack} label="Roll back" apply={isMember ? () => apply(plan) : undefined} />
        )}
      </Shown>
    </>
  );
}

const UNPLANNED = { plan: [] };

export function Delete({ path }: { path: StackPath }): JSX.Element {
  // An update to an empty template does the same to each resource.
  const body = { template: { heat_template_version: "wallaby" } };
  const planned = useLoad(path.id, (signal) =>
    call(api.PUT(PLAN, { params: { path }, body, signal })).then(({ plan }) => ({ plan })),
  );
  const apply = (): Promise<void> =>
    call(api.DELETE("/v1/{project}/stacks/{stack}/{id}", { params: { path } })).then(() =>
      go(addressOf(path, "timeline")),
    );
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
