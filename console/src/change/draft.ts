// What is being prepared for a create or an update, and the requests that are made of it.
import type { Environment, StackBody, StackDetail } from "../api/schema";
import { MASK, asText } from "../ui/value";

/** What diagnostics call the root template. */
export const ROOT = "template";

export interface Texts {
  template: string;
  files: Record<string, string>;
  environment_files: string[];
}

/** What a stack has now, with its secrets masked. */
export interface Stored extends Texts {
  environment: Environment;
}

export interface Draft {
  texts: Texts;
  name: string;
  /** The parameters that the user has changed. An empty one is to have its default. */
  values: Map<string, string>;
  tags: string;
  timeout: string;
  rollsBack: boolean;
  converges: boolean;
  moves: Record<string, string>;
}

export function draftOf(stack?: StackDetail, stored?: Stored): Draft {
  return {
    texts: stored ?? { template: "", files: {}, environment_files: [] },
    name: stack?.stack_name ?? "",
    values: new Map(),
    tags: stack?.tags?.join(", ") ?? "",
    timeout: String(stack?.timeout_mins ?? ""),
    rollsBack: stack?.disable_rollback === false,
    converges: false,
    moves: {},
  };
}

/** A value as it is typed into a form. */
export function typed(value: unknown): string {
  if (Array.isArray(value) && value.every((item) => typeof item === "string" && !item.includes(",")))
    return value.join(",");
  return typeof value === "object" && value !== null ? JSON.stringify(value) : value === undefined ? "" : asText(value);
}

function given(values: Map<string, string>, declared: string[]): Record<string, string> {
  return Object.fromEntries([...values].filter(([name, value]) => value !== "" && declared.includes(name)));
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

export function checkBody(draft: Draft, declared: string[], stored?: Stored): StackBody {
  const kept = Object.entries(stored?.environment.parameters ?? {}).filter(
    ([name, value]) => value !== MASK && declared.includes(name) && !draft.values.has(name),
  );
  return {
    ...wholeBody(draft.texts, stored),
    parameters: { ...Object.fromEntries(kept), ...given(draft.values, declared) },
  };
}

/** The body of a create, or of a partial update. That leaves out all that is as stored, so no mask can be sent back. */
export function changeBody({ texts, values, ...draft }: Draft, declared: string[], stored?: Stored): StackBody {
  const common = {
    template: texts.template === stored?.template ? undefined : texts.template,
    files: Object.fromEntries(
      Object.entries(texts.files).filter(
        ([name, text]) => text !== stored?.files[name] || texts.environment_files.includes(name),
      ),
    ),
    environment_files: texts.environment_files,
    parameters: given(values, declared),
    tags: draft.tags
      .split(",")
      .map((tag) => tag.trim())
      .filter(Boolean),
    timeout_mins: draft.timeout || undefined,
    disable_rollback: !draft.rollsBack,
  };
  if (!stored) return { ...common, stack_name: draft.name };
  const cleared = [...values].filter(([, value]) => value === "").map(([name]) => name);
  return { ...common, clear_parameters: cleared, converge: draft.converges, moves: draft.moves };
}
