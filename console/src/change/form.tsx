// The first step of a create or an update: the template, its parameters and the settings.
import type { JSX } from "preact";
import { useMemo, useRef } from "preact/hooks";

import { ApiError, OWN, api, call } from "../api/client";
import { type Action, useLoad, useSettled } from "../api/load";
import type { Diagnostic, Validation } from "../api/schema";
import { Problem } from "../ui/states";
import { type Declared, type Draft, type Stored, checkBody, wholeBody } from "./draft";
import { Parameters } from "./parameters";
import { Sources } from "./sources";

const NONE: Diagnostic[] = [];

interface Props {
  draft: Draft;
  /** None for a create. */
  stored?: Stored;
  changed: (draft: Draft) => void;
  planning: Action;
  plan: (declared: Declared) => void;
}

export function ChangeForm({ draft, stored, changed, planning, plan }: Props): JSX.Element {
  const [settled, params] = [useSettled(draft, 400), { path: OWN }];
  const isBlank = settled.texts.template.trim() === "";
  // While the template is wrong, the form stays as it last was.
  const last = useRef<Validation | undefined>(undefined);
  const { data: form } = useLoad(
    "form",
    async (signal) => {
      try {
        return (last.current = isBlank
          ? undefined
          : await call(api.POST("/v1/{project}/validate", { params, body: wholeBody(settled.texts, stored), signal })));
      } catch (error) {
        if (error instanceof ApiError && error.status === 400) return last.current;
        throw error;
      }
    },
    settled.texts,
  );
  const declared = useMemo(() => form?.Parameters ?? {}, [form]);
  const inputs = useMemo(() => [settled.texts, settled.values, declared], [settled.texts, settled.values, declared]);
  const checked = useLoad(
    "findings",
    async (signal) =>
      isBlank
        ? NONE
        : (
            await call(
              api.POST("/v1/{project}/diagnose", { params, body: checkBody(settled, declared, stored), signal }),
            )
          ).diagnostics,
    inputs,
  );

  // A plan also asks the cloud, so its findings stand until the next edit.
  const planned = useRef(draft);
  const refusal = planned.current === draft ? planning.error : undefined;
  const findings = refusal?.diagnostics.length ? refusal.diagnostics : (checked.data ?? NONE);
  const submit = (event: Event): void => {
    event.preventDefault();
    planned.current = draft;
    plan(declared);
  };
  const text = (key: "name" | "tags" | "timeout") => ({
    value: draft[key],
    onInput: (event: Event) => changed({ ...draft, [key]: (event.currentTarget as HTMLInputElement).value }),
  });
  const flag = (key: "rollsBack" | "converges") => ({
    checked: draft[key],
    onChange: () => changed({ ...draft, [key]: !draft[key] }),
  });
  return (
    <div class="change">
      <Sources
        texts={draft.texts}
        stored={stored}
        findings={findings}
        changed={(texts) => changed({ ...draft, texts })}
      />
      <form class="card" onSubmit={submit}>
        {!stored && (
          <label class="field">
            Stack name
            <input
              type="text"
              required
              maxLength={255}
              pattern="[A-Za-z][A-Za-z0-9_.\-]*"
              title="A letter, then letters, digits, _ . and -"
              {...text("name")}
            />
          </label>
        )}
        {form ? (
          <Parameters
            form={form}
            kept={stored?.environment.parameters ?? {}}
            values={draft.values}
            findings={findings}
            changed={(values) => changed({ ...draft, values })}
          />
        ) : (
          <p class="faint">
            {isBlank
              ? "Choose a template, or type one. Its parameters will be here."
              : "The parameters will be here once the template is valid."}
          </p>
        )}
        <fieldset>
          <legend>Settings</legend>
          <label class="field">
            Tags, with commas between them
            <input type="text" {...text("tags")} />
          </label>
          <label class="field">
            Time-out in minutes
            <input type="number" min={1} required={Boolean(stored?.timeout)} {...text("timeout")} />
          </label>
          <label class="check">
            <input type="checkbox" {...flag("rollsBack")} /> Roll back if it fails
          </label>
          {stored && (
            <label class="check">
              <input type="checkbox" {...flag("converges")} /> Undo changes that were made by hand
            </label>
          )}
        </fieldset>
        <Problem error={checked.error?.mayPass ? undefined : checked.error} title="The template was not checked" />
        <Problem error={refusal} title="There is no plan" />
        <button class="primary" disabled={planning.isBusy || draft.texts.template.trim() === ""}>
          {planning.isBusy ? "Planning…" : "Show the plan"}
        </button>
      </form>
    </div>
  );
}
