// A plan, and the way to agree to it. Every change passes through here.
import type { ComponentChildren, JSX } from "preact";
import { useMemo, useState } from "preact/hooks";

import { useAction } from "../api/load";
import type { Plan, Step } from "../api/schema";
import { type Tone, count, some } from "../format";
import { Badge, Paged, Table } from "../ui/parts";
import { Callout, Empty, Problem } from "../ui/states";
import { Value } from "../ui/value";
import { type PlanStep, isIdle, stepsOf } from "./steps";

const STEPS: Record<Step, [string, Tone]> = {
  create: ["Create", "good"],
  in_place: ["Update", "busy"],
  destructive: ["Rebuild", "warn"],
  replace: ["Replace", "warn"],
  replace_delete_first: ["Delete, then create", "warn"],
  delete: ["Delete", "bad"],
  retain: ["Leave in the cloud", "idle"],
  refuse: ["Refused", "bad"],
  unchanged: ["Unchanged", "idle"],
};

const MOST_LISTED = 20;

export type Readable = Pick<Plan, "plan"> & Partial<Plan>;

interface Props {
  of: Readable;
  /** The stack's name, which is to be typed where data is at stake. */
  stack: string;
  label: string;
  /** Without it, the plan can only be read. */
  apply?: () => Promise<unknown>;
  /** Asks for the name whatever the plan says. */
  isGrave?: boolean;
  /** Keeps a resource that is about to be deleted, as the one that looks like it. */
  move?: (from: string, to: string) => void;
  /** What the user has changed. */
  edits?: string[];
  /** More buttons. */
  children?: ComponentChildren;
}

export function Review({ of, stack, label, apply, isGrave, move, edits = [], children }: Props): JSX.Element {
  const [[agreed, setAgreed], action] = [useState({ to: of, typed: "" }), useAction()];
  const all = useMemo(() => stepsOf(of.plan), [of]);
  const [lost, refused] = [all.filter(({ endangers }) => endangers), all.filter(({ step }) => step === "refuse")];
  const rank = ({ endangers, step }: PlanStep): number => (step === "refuse" ? 0 : endangers ? 1 : 2);
  const steps = all.filter((step) => !isIdle(step)).sort((one, other) => rank(one) - rank(other));
  const others = [
    ...(of.other_changes ?? []),
    ...(of.plugin_versions ?? []).map(({ plugin, from, to }) => `the plugin ${plugin}, from ${from} to ${to}`),
  ];
  const tally = Object.entries(STEPS).map(([name, [text, tone]]) => ({
    text,
    tone,
    number: all.filter(({ step }) => step === name).length,
  }));
  // What was typed for another plan does not count.
  const [needsName, typed] = [isGrave || lost.length > 0, agreed.to === of ? agreed.typed : ""];
  return (
    <>
      {lost.length > 0 && (
        <Callout
          tone="bad"
          title={`Data ${lost.every(({ uncertain }) => uncertain) ? "may be" : "is"} lost in ${count(lost.length, "resource")}`}
        >
          <ul>
            {lost.slice(0, MOST_LISTED).map(({ path, step, resource, looks_like }, at) => (
              <li key={at}>
                <strong>{path}</strong> ({resource.type_name}): {STEPS[step][0].toLowerCase()}.{" "}
                {move && looks_like && <button onClick={() => move(path, looks_like)}>Keep it, as {looks_like}</button>}
              </li>
            ))}
            {lost.length > MOST_LISTED && <li>and {lost.length - MOST_LISTED} more</li>}
          </ul>
        </Callout>
      )}
      {refused.length > 0 && (
        <Callout tone="bad" title={`This cannot be applied: ${count(refused.length, "change")} would be refused`} />
      )}
      {of.warnings?.slice(0, MOST_LISTED).map(({ message, location }, at) => (
        <Callout key={at} tone="warn" title={location ? `${location.file}:${location.line}: ${message}` : message} />
      ))}
      <div class="row tools">
        {tally.map(
          ({ text, tone, number }) =>
            number > 0 && (
              <Badge key={text} tone={tone}>
                {text} {number}
              </Badge>
            ),
        )}
      </div>
      {steps.length === 0 ? (
        !isGrave && <Empty title="No resource changes" />
      ) : (
        <Paged items={steps}>
          {(shown) => (
            <Table label="Plan" columns={["Resource", "Step", "Why"]}>
              {shown.map((step, at) => (
                <Row key={at} step={step} />
              ))}
            </Table>
          )}
        </Paged>
      )}
      {edits.length > 0 && <p>You have changed {some(edits, MOST_LISTED)}.</p>}
      {others.length > 0 && <p>Other changes: {others.join("; ")}.</p>}
      <Problem error={action.error} title="It was not applied" />
      <div class="row end agree">
        {apply && needsName && (
          <label class="field">
            <span>
              To accept the loss, type <strong>{stack}</strong>
            </span>
            <input
              type="text"
              autocomplete="off"
              value={typed}
              onInput={(event) => setAgreed({ to: of, typed: event.currentTarget.value })}
            />
          </label>
        )}
        {children}
        {apply && (
          <button
            class={needsName ? "danger" : "primary"}
            disabled={action.isBusy || refused.length > 0 || (needsName && typed.trim() !== stack)}
            onClick={() => action.run(apply)}
          >
            {label}
          </button>
        )}
      </div>
    </>
  );
}

function Row({ step }: { step: PlanStep }): JSX.Element {
  const [text, tone] = STEPS[step.step];
  return (
    <tr>
      <td>
        <span class="name">{step.path}</span>
        <p class="faint">{step.resource.type_name}</p>
      </td>
      <td>
        <div class="row">
          <Badge tone={tone}>{step.uncertain ? `May ${text.toLowerCase()}` : text}</Badge>
          {step.endangers && <Badge tone="bad">{step.uncertain ? "May lose data" : "Loses data"}</Badge>}
          {step.irreversible && <Badge tone="warn">Cannot be undone</Badge>}
        </div>
      </td>
      <td>
        {step.moved_from && <p>Comes from {step.moved_from}.</p>}
        {step.imports && <p>Takes over {step.imports}.</p>}
        {step.reason && <p class="words">{step.reason}</p>}
        {step.differences.map(({ property, old, new: now, unknown }) => (
          <p key={property}>
            <strong>{property}</strong>
            {property === step.property && tone === "warn" && " (the cause)"}: <Value of={old} /> →{" "}
            {unknown ? <span class="faint">known later</span> : <Value of={now} />}
          </p>
        ))}
        {step.follows.length > 0 && <p class="faint">Follows {step.follows.join(", ")}.</p>}
      </td>
    </tr>
  );
}
