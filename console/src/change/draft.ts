// What is being prepared for a create or an update, and the requests that are made of it.
import type { Environment, ParameterForm, StackBody, StackDetail } from "../api/schema";
import { MASK, asText } from "../ui/value";

/** What diagnostics call the root template. */
export const ROOT = "template";

export interface Texts {
  template: string;
  files: Record<string, string>;
  environment_files: string[];
}

interface Settings {
  tags: string;
  timeout: string;
  rollsBack: boolean;
}

/** What a stack had when its form was opened, with its secrets masked. */
export interface Stored extends Texts, Settings {
  environment: Environment;
  revision: number;
}

/** The parameters that the user has changed. One that is blank is to have its default, and null is the empty text. */
export type Values = Map<string, string | null>;

export type Declared = Record<string, ParameterForm>;

export interface Draft extends Settings {
  texts: Texts;
  name: string;
  values: Values;
  converges: boolean;
  moves: Record<string, string>;
}

export function settingsOf(stack?: StackDetail): Settings {
  return {
    tags: stack?.tags?.join(", ") ?? "",
    timeout: String(stack?.timeout_mins ?? ""),
    rollsBack: stack?.disable_rollback === false,
  };
}

export function draftOf(stored?: Stored): Draft {
  const { tags, timeout, rollsBack } = stored ?? settingsOf();
  const texts = stored ?? { template: "", files: {}, environment_files: [] };
  return { texts, name: "", values: new Map(), tags, timeout, rollsBack, converges: false, moves: {} };
}

/** A value as it is typed into a form. A list is written in JSON if its commas would be mistaken. */
export function typed(value: unknown, type?: string): string {
  const isPlain = (item: unknown): boolean => typeof item === "string" && /^(?![\s[])[^,]*[^\s,]$/.test(item);
  if (type === "CommaDelimitedList" && Array.isArray(value) && value.every(isPlain)) return value.join(",");
  return typeof value === "object" && value !== null ? JSON.stringify(value) : value === undefined ? "" : asText(value);
}

function listIn(text: string): unknown {
  try {
    return /^\s*\[/.test(text) ? JSON.parse(text) : text;
  } catch {
    return text;
  }
}

function given(values: Values, declared: Declared): Record<string, unknown> {
  const set = [...values].filter(([name, text]) => text !== "" && Object.hasOwn(declared, name));
  const read = (name: string, text: string): unknown =>
    declared[name]?.Type === "CommaDelimitedList" ? listIn(text) : text;
  return Object.fromEntries(set.map(([name, text]) => [name, read(name, text ?? "")]));
}

/** The body for a check, which knows nothing of the stack and so is given all that is not secret. */
export function wholeBody({ template, files, environment_files }: Texts, stored?: Stored): StackBody {
  const { resource_registry, parameter_defaults = {} } = stored?.environment ?? {};
  const defaults = Object.entries(parameter_defaults).filter(([, value]) => value !== MASK);
  return {
    template,
    files,
    environment_files,
    environment: stored && { resource_registry, parameter_defaults: Object.fromEntries(defaults) },
  };
}

export function checkBody(draft: Draft, declared: Declared, stored?: Stored): StackBody {
  const kept = Object.entries(stored?.environment.parameters ?? {}).filter(
    ([name, value]) =>
      value !== MASK && Object.hasOwn(declared, name) && declared[name]?.Value === undefined && !draft.values.has(name),
  );
  return {
    ...wholeBody(draft.texts, stored),
    parameters: { ...Object.fromEntries(kept), ...given(draft.values, declared) },
  };
}

/** The body of a create, or of a partial update. That leaves out all that is as stored, so no mask can be sent back. */
export function changeBody({ texts, values, ...draft }: Draft, declared: Declared, stored?: Stored): StackBody {
  const common = {
    template: texts.template === stored?.template ? undefined : texts.template,
    files: Object.fromEntries(
      Object.entries(texts.files).filter(
        ([name, text]) => text !== stored?.files[name] || texts.environment_files.includes(name),
      ),
    ),
    environment_files: texts.environment_files,
    parameters: given(values, declared),
    tags:
      draft.tags === stored?.tags
        ? undefined
        : draft.tags
            .split(",")
            .map((tag) => tag.trim())
            .filter(Boolean),
    timeout_mins: draft.timeout === stored?.timeout ? undefined : draft.timeout || undefined,
    disable_rollback: draft.rollsBack === stored?.rollsBack ? undefined : !draft.rollsBack,
  };
  if (!stored) return { ...common, stack_name: draft.name };
  const cleared = [...values].filter(([, value]) => value === "").map(([name]) => name);
  return { ...common, clear_parameters: cleared, converge: draft.converges, moves: draft.moves };
}

/** What a partial update sends, in words. A plan shows such a change only by its effect on resources. */
export function editsIn({ template, files, parameters, clear_parameters, disable_rollback }: StackBody): string[] {
  return [
    ...(template === undefined ? [] : ["the template"]),
    ...Object.keys(files ?? {}).map((name) => `the file ${name}`),
    ...[...Object.keys(parameters ?? {}), ...(clear_parameters ?? [])].map((name) => `the parameter ${name}`),
    ...(disable_rollback === undefined ? [] : ["whether a failure is rolled back"]),
  ];
}
