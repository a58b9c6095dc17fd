// Create and Update: a form, and then its plan.
import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";

import { OWN, type StackPath, api, call } from "../api/client";
import { useAction, useLoad } from "../api/load";
import { exactSourcesOf, latestRevision, revisionsOf } from "../api/revisions";
import type { Plan, StackBody } from "../api/schema";
import { go, hrefHere, useRoute } from "../router";
import { Confirmed } from "../ui/confirm";
import { PageHead } from "../ui/parts";
import { Callout, Problem, Shown } from "../ui/states";
import { asText } from "../ui/value";
import { type Declared, type Draft, type Stored, changeBody, draftOf, editsIn, settingsOf } from "./draft";
import { ChangeForm } from "./form";
import { Review } from "./review";
import { gist } from "./steps";
import { CHANGED, ForMembers, type Moment, PLAN, SAVED, addressOf } from "./common";

/** A plan, with the revision that the stack had just before it was made. */
type Dated = Plan & { revision?: number };

/** A plan, with the request that it is for. */
interface Prepared {
  plan: Dated;
  body: StackBody;
  declared: Declared;
}

interface Steps {
  initial: Draft;
  stored?: Stored;
  plan: (body: StackBody) => Promise<Dated>;
  review: (
    prepared: Prepared,
    more: { back: JSX.Element; show: (plan: Dated) => void; move: (from: string, to: string) => void },
  ) => JSX.Element;
}

/** The form, and then its plan. The form stays behind that, with all that was typed. */
function TwoSteps({ initial, stored, plan, review }: Steps): JSX.Element {
  const [[draft, setDraft], [prepared, setPrepared], planning] = [useState(initial), useState<Prepared>(), useAction()];
  const prepare = (now: Draft, declared: Declared): void =>
    planning.run(async () => {
      const body = changeBody(now, declared, stored);
      setPrepared({ plan: await plan(body), body, declared });
      go(hrefHere({ step: "plan" }));
    });
  // The step is in the address, so that the browser's Back leads to the form.
  const isReviewing = useRoute().query.has("step") && prepared !== undefined;
  useEffect(() => document.getElementById("main")?.focus(), [isReviewing]);
  return (
    <>
      <div hidden={isReviewing}>
        <ChangeForm
          draft={draft}
          stored={stored}
          changed={(now) => {
            setDraft(now);
            setPrepared(undefined);
          }}
          planning={planning}
          plan={(declared) => prepare({ ...draft, moves: {} }, declared)}
        />
      </div>
      {isReviewing && (
        <>
          <h2>The plan</h2>
          <Problem error={planning.error} title="There is no plan for that" />
          {review(prepared, {
            back: <button onClick={() => go(hrefHere({ step: undefined }))}>Back</button>,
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
  const revision = await latestRevision(path, signal);
  const params = { path, query: { resolve_outputs: false } };
  const { stack } = await call(api.GET("/v1/{project}/stacks/{stack}/{id}", { params, signal }));
  const { template, template_text, files, environment } = await exactSourcesOf(path, revision, signal);
  const texts = { template: template_text ?? `${asText(template)}\n`, files, environment_files: [] };
  return { ...texts, ...settingsOf(stack), environment, revision };
}

/** Says what else is happening to a stack while its form is open. */
function Meanwhile({ path, epoch, status, since }: Moment & { status: string; since: number }): JSX.Element {
  const newer = useLoad(path.id, (signal) => revisionsOf(path, signal), epoch).data?.filter(
    (each) => each.revision > since,
  );
  return (
    <>
      {status.endsWith("_IN_PROGRESS") && (
        <Callout tone="warn" title="An operation is under way, so a plan may be overtaken or refused" />
      )}
      {newer && newer.length > 0 && (
        <Callout tone="warn" title="The stack has been updated since this form was opened">
          <ul>
            {newer.slice(-5).map(({ revision, user_name, changes }) => (
              <li key={revision}>
                Revision {revision}, by {user_name}: {changes.join("; ")}
              </li>
            ))}
          </ul>
          <p>What you have edited here replaces theirs. Reload the page to start from their version.</p>
        </Callout>
      )}
    </>
  );
}

/** Applies an update as a saved plan, which the host holds to the harm that it has shown. */
async function applyAsShown(path: StackPath, { plan, body }: Prepared, show: (plan: Dated) => void): Promise<void> {
  const params = { path: { ...path, name: `console-${crypto.getRandomValues(new Uint32Array(2)).join("-")}` } };
  const now = await call(api.PATCH(SAVED, { params, body }));
  try {
    const revision = await latestRevision(path);
    if (revision !== plan.revision || gist(now.plan) !== gist(plan.plan)) {
      show({ ...now, revision });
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

export function Update({ path, epoch, status }: Moment & { status: string }): JSX.Element {
  const [loaded, { query }] = [useLoad(path.id, (signal) => storedOf(path, signal)), useRoute()];
  return (
    <>
      <PageHead title={`Update ${path.stack}`} above={[path.stack, addressOf(path)]} />
      <ForMembers>
        <Shown of={loaded}>
          {(stored) => (
            <>
              <Meanwhile path={path} epoch={epoch} status={status} since={stored.revision} />
              <TwoSteps
                initial={{ ...draftOf(stored), converges: query.has("converge") }}
                stored={stored}
                plan={async (body) => ({
                  revision: await latestRevision(path),
                  ...(await call(api.PATCH(PLAN, { params: { path }, body }))),
                })}
                review={(prepared, { back, show, move }) => (
                  <Review
                    of={prepared.plan}
                    stack={path.stack}
                    label="Apply"
                    edits={editsIn(prepared.body)}
                    move={move}
                    apply={() => applyAsShown(path, prepared, show)}
                  >
                    {back}
                    <SaveAs path={path} body={prepared.body} />
                  </Review>
                )}
              />
            </>
          )}
        </Shown>
      </ForMembers>
    </>
  );
}
