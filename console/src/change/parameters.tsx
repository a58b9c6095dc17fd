// A form made from a template's parameters and their constraints.
import type { JSX } from "preact";
import { useId } from "preact/hooks";

import type { Diagnostic, ParameterForm, Validation } from "../api/schema";
import { MASK } from "../ui/value";
import { type Values, typed } from "./draft";

interface Group {
  label?: string;
  description?: string;
  parameters?: string[];
}

interface Props {
  form: Validation;
  /** The values that the stack has. */
  kept: Record<string, unknown>;
  values: Values;
  findings: Diagnostic[];
  changed: (values: Values) => void;
}

export function Parameters({ form, kept, values, findings, changed }: Props): JSX.Element {
  const all = new Map(Object.entries(form.Parameters));
  const groups = (Array.isArray(form.ParameterGroups) ? form.ParameterGroups : []) as Group[];
  const loose = [...all.keys()].filter((name) => !groups.some((group) => group.parameters?.includes(name)));
  const field = (name: string): JSX.Element | undefined => {
    const declared = all.get(name);
    if (!declared) return;
    // An environment that has been chosen comes before what the stack has.
    const had = declared.Value ?? (Object.hasOwn(kept, name) ? kept[name] : undefined);
    const isHidden = declared.NoEcho === "true" || had === MASK;
    const initial = isHidden ? "" : had === "" ? null : typed(had, declared.Type);
    const set = (value: string | null): void => {
      const next = new Map(values).set(name, value);
      // A blank secret stays as it is.
      if (value === initial) next.delete(name);
      changed(next);
    };
    const error = findings.find(
      ({ severity, message }) => severity === "error" && message.startsWith(`parameter ${JSON.stringify(name)}`),
    );
    const value = values.has(name) ? (values.get(name) ?? null) : initial;
    const isKept = had !== undefined && !values.has(name);
    return <Field key={name} of={declared} {...{ value, isHidden, isKept, set }} error={error?.message} />;
  };
  return (
    <>
      {[...groups, { label: groups.length > 0 ? "Other parameters" : "Parameters", parameters: loose }].map(
        (group: Group, at) =>
          !!group.parameters?.length && (
            <fieldset key={at}>
              <legend>{typed(group.label)}</legend>
              {group.description && <p class="faint">{typed(group.description)}</p>}
              {group.parameters.map(field)}
            </fieldset>
          ),
      )}
    </>
  );
}

function rules({
  Type,
  MinValue,
  MaxValue,
  MinLength,
  MaxLength,
  Step,
  AllowedPattern,
  CustomConstraint,
  ConstraintDescription,
}: ParameterForm): string {
  const said: [unknown, string][] = [
    [Type === "CommaDelimitedList" || undefined, "with commas between the items"],
    [Type === "Json" || undefined, "in JSON"],
    [MinValue, `at least ${MinValue}`],
    [MaxValue, `at most ${MaxValue}`],
    [Step, `in steps of ${Step}`],
    [MinLength, `at least ${MinLength} long`],
    [MaxLength, `at most ${MaxLength} long`],
    [AllowedPattern, `matching ${AllowedPattern}`],
    [CustomConstraint, `a valid ${CustomConstraint}`],
  ];
  const text = said
    .filter(([rule]) => rule !== undefined)
    .map(([, words]) => words)
    .join(", ");
  return typeof ConstraintDescription === "string"
    ? ConstraintDescription
    : text && `${text.charAt(0).toUpperCase()}${text.slice(1)}.`;
}

interface FieldProps {
  of: ParameterForm;
  /** Null is the empty text, where a blank field would mean the default. */
  value: string | null;
  isHidden: boolean;
  isKept: boolean;
  error?: string;
  set: (value: string | null) => void;
}

function Field({ of, value: given, isHidden, isKept, error, set }: FieldProps): JSX.Element {
  const [id, value, fallback] = [useId(), given ?? "", of.Value ?? of.Default];
  const ofSecret = of.Value ? "As the environment has it" : isKept ? "Unchanged" : fallback && "As the template has it";
  const placeholder = given === null ? "Empty" : typed(isHidden ? ofSecret : fallback, of.Type);
  const common = {
    id,
    value,
    required: fallback === undefined && !isKept && given !== null,
    "aria-describedby": `${id}-about`,
    "aria-invalid": Boolean(error),
    onInput: (event: Event) => set((event.currentTarget as HTMLInputElement).value),
  };
  const listed =
    Array.isArray(of.AllowedValues) && of.Type !== "CommaDelimitedList"
      ? of.AllowedValues.map((each) => typed(each))
      : undefined;
  const options = isHidden ? undefined : (listed ?? (of.Type === "Boolean" ? ["true", "false"] : undefined));
  const number = (bound: unknown): number | undefined => (typeof bound === "number" ? bound : undefined);
  const pasteLines = (event: ClipboardEvent): void => {
    // A field of one line would drop the line breaks of a key or a script.
    const pasted = event.clipboardData?.getData("text") ?? "";
    if (!pasted.trim().includes("\n")) return;
    event.preventDefault();
    set(pasted);
  };
  const mayBeEmpty = !options && !isHidden && placeholder !== "" && ["String", "CommaDelimitedList"].includes(of.Type);
  const hasLines = value.includes("\n") || placeholder.includes("\n");
  return (
    <div class="field">
      <label for={id}>
        {of.Label}
        {common.required && (
          <span class="faint" aria-hidden="true">
            {" "}
            (required)
          </span>
        )}
      </label>
      {options ? (
        <select {...common}>
          <option value="">{placeholder ? `${placeholder} (default)` : "Choose…"}</option>
          {[...new Set([...options, value])].map(
            (option) =>
              option && (
                <option key={option} value={option}>
                  {option}
                </option>
              ),
          )}
        </select>
      ) : hasLines || (of.Type === "Json" && !isHidden) ? (
        <textarea {...common} class={isHidden ? "secret" : ""} rows={4} placeholder={placeholder} spellcheck={false} />
      ) : isHidden ? (
        <input type="password" {...common} placeholder={placeholder} autocomplete="new-password" onPaste={pasteLines} />
      ) : of.Type === "Number" ? (
        <input
          type="number"
          {...common}
          placeholder={placeholder}
          step="any"
          min={number(of.MinValue)}
          max={number(of.MaxValue)}
        />
      ) : (
        <input type="text" {...common} placeholder={placeholder} spellcheck={false} onPaste={pasteLines} />
      )}
      <small id={`${id}-about`}>
        <span class="faint">{of.Description}</span>
        <span class="faint">{rules(of)}</span>
        {mayBeEmpty && value === "" && (
          <button type="button" class="plain" onClick={() => set(given === null ? "" : null)}>
            {given === null ? "Use the default" : "Make it empty"}
          </button>
        )}
        {error && <span class="bad-text words">{error}</span>}
      </small>
    </div>
  );
}
