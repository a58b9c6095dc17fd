// Takes a template and its files from the user's disk. The server follows their names for one
// another, as the command line would.
import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { OWN, api, call } from "../api/client";
import { useAction } from "../api/load";
import type { Diagnostic } from "../api/schema";
import { Callout, Problem } from "../ui/states";
import type { Texts } from "./draft";

/** A larger file is no template, and is not read. */
const MOST_BYTES = 8 << 20;
const MOST_FILES = 1000;

interface Picked {
  path: string;
  base64: string;
  /** Only for guessing what it is. */
  text: string;
}

interface Choice {
  files: Picked[];
  template: string;
  environments: string[];
}

async function read(file: File): Promise<Picked> {
  const url = await new Promise<string>((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.onerror = () => reject(new Error(`${file.name} cannot be read.`));
    reader.readAsDataURL(file);
  });
  // The zero bytes are those of UTF-16.
  const text = (await file.text()).replaceAll("\0", "");
  return {
    path: file.webkitRelativePath || file.name,
    base64: url.includes(",") ? url.slice(url.indexOf(",") + 1) : "",
    text,
  };
}

type Named = Pick<Picked, "path" | "text">;

const isTemplate = ({ text }: Named): boolean => /heat_template_version|TemplateFormatVersion/.test(text);
export const isEnvironment = (file: Named): boolean =>
  !isTemplate(file) &&
  /\.(ya?ml|json|env)$/.test(file.path) &&
  /\b(parameters|parameter_defaults|resource_registry)"?\s*:/.test(file.text);
const nameOf = ({ path }: { path: string }): string => path.slice(path.lastIndexOf("/") + 1);

/** The template is one that no other file names. An environment is taken only if it is the only one. */
function guess(files: Picked[]): Choice {
  const templates = files
    .filter(isTemplate)
    .sort((one, other) => one.path.split("/").length - other.path.split("/").length);
  const root =
    templates.find((file) => !files.some((other) => other !== file && other.text.includes(nameOf(file)))) ??
    templates[0];
  const environments = files.filter(isEnvironment).map(({ path }) => path);
  return { files, template: root?.path ?? "", environments: environments.length === 1 ? environments : [] };
}

/** Those that are chosen, and those that any of these may name. A folder holds much else. */
function needed({ files, template, environments }: Choice): Picked[] {
  const found = new Set(files.filter(({ path }) => path === template || environments.includes(path)));
  for (const { text } of found) {
    files.forEach(
      (file) => [nameOf(file), encodeURI(nameOf(file))].some((name) => text.includes(name)) && found.add(file),
    );
  }
  return [...found];
}

/** New texts for some of a stack's files, if each that is chosen has the name of just one of those. */
async function replacements(files: File[], stored: string[]): Promise<Record<string, string> | undefined> {
  const entries: [string, string][] = [];
  for (const file of files) {
    const [path, ...others] = stored.filter((path) => nameOf({ path }) === file.name);
    if (path === undefined || others.length > 0) return;
    const text = await file.text();
    if (text.includes("\ufffd")) throw new Error(`${file.name} is not UTF-8. Choose its whole folder.`);
    if (isEnvironment({ path, text })) return;
    entries.push([path, text]);
  }
  return Object.fromEntries(entries);
}

interface Props {
  /** The names of the files that the stack has. */
  stored: string[];
  loaded: (texts: Partial<Texts>) => void;
}

export function Upload({ stored, loaded }: Props): JSX.Element {
  const [[choice, setChoice], [findings, setFindings], action] = [
    useState<Choice>(),
    useState<Diagnostic[]>([]),
    useAction(),
  ];
  const choose = async (next: Choice): Promise<void> => {
    setChoice(next);
    const files = Object.fromEntries(needed(next).map(({ path, base64 }) => [path, base64]));
    const body = { files, template: next.template || null, environments: next.environments };
    const { diagnostics, template, ...rest } = await call(
      api.POST("/v1/{project}/gather", { params: { path: OWN }, body }),
    );
    setFindings(diagnostics);
    // One that does not parse is shown all the same, to be mended.
    const written = template ?? next.files.find(({ path }) => path === next.template)?.text;
    loaded(written === undefined ? rest : { ...rest, template: written });
  };
  const pick = (event: Event): void => {
    const input = event.currentTarget as HTMLInputElement;
    const files = [...(input.files ?? [])].filter(
      (file) => file.size <= MOST_BYTES && !/(^|\/)\.git\//.test(file.webkitRelativePath),
    );
    input.value = "";
    action.run(async () => {
      if (files.length > MOST_FILES) throw new Error(`That is more than ${MOST_FILES} files. Choose a smaller folder.`);
      const replaced = !input.webkitdirectory && (await replacements(files, stored));
      if (replaced) return loaded({ files: replaced });
      const picked = await Promise.all(files.map(read));
      // Single files add to those before, so that a missing one can follow.
      const kept = input.webkitdirectory
        ? []
        : (choice?.files.filter((old) => !picked.some(({ path }) => path === old.path)) ?? []);
      const next = guess([...picked, ...kept]);
      if (!next.template && !next.files.some(isEnvironment))
        throw new Error("None of these files is a template or an environment of up to 8 MiB.");
      await choose(next);
    });
  };
  const toggled = (path: string, { environments }: Choice): string[] =>
    environments.includes(path) ? environments.filter((other) => other !== path) : [...environments, path];
  return (
    <>
      <div class="row tools">
        <label class="button">
          Choose files
          <input class="unseen" type="file" multiple onChange={pick} />
        </label>
        <label class="button">
          Choose a folder
          <input
            class="unseen"
            type="file"
            ref={(input) => input?.setAttribute("webkitdirectory", "")}
            onChange={pick}
          />
        </label>
        {choice && choice.files.filter(isTemplate).length > 1 && (
          <select
            aria-label="Root template"
            value={choice.template}
            onChange={({ currentTarget: { value } }) => action.run(() => choose({ ...choice, template: value }))}
          >
            {choice.files.filter(isTemplate).map(({ path }) => (
              <option key={path}>{path}</option>
            ))}
          </select>
        )}
        {choice?.files.filter(isEnvironment).map(({ path }) => (
          <label key={path} class="check">
            <input
              type="checkbox"
              checked={choice.environments.includes(path)}
              onChange={() => action.run(() => choose({ ...choice, environments: toggled(path, choice) }))}
            />
            Environment {path}
          </label>
        ))}
      </div>
      <Problem error={action.error} title="The files were not taken" />
      {findings.slice(0, 5).map(({ message, location }, at) => (
        <Callout key={at} tone="warn" title={location ? `${location.file}:${location.line}: ${message}` : message} />
      ))}
    </>
  );
}
