// The template and its files, with each finding at its line.
import type { JSX } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";

import type { Diagnostic } from "../api/schema";
import { Editor } from "../ui/editor";
import { Badge } from "../ui/parts";
import { MASK } from "../ui/value";
import { ROOT, type Stored, type Texts } from "./draft";
import { Upload, isEnvironment } from "./upload";

interface Props {
  texts: Texts;
  stored?: Stored;
  findings: Diagnostic[];
  changed: (texts: Texts) => void;
}

export function Sources({ texts, stored, findings, changed }: Props): JSX.Element {
  const [[chosen, setFile], [target, setTarget], [uploads, setUploads]] = [
    useState(ROOT),
    useState<Diagnostic>(),
    useState(0),
  ];
  const fileOf = (name?: string): string => (name && Object.hasOwn(texts.files, name) ? name : ROOT);
  const file = fileOf(chosen);
  const textIn = (all?: Texts): string | undefined => (file === ROOT ? all?.template : all?.files[file]);
  const text = textIn(texts) ?? "";
  // Saved with its mask, it would set a secret to that.
  const isMasked = text === textIn(stored) && text.includes(MASK);
  // eslint-disable-next-line react-hooks/exhaustive-deps
  const here = useMemo(() => findings.filter(({ location }) => fileOf(location?.file) === file), [findings, file]);
  const edit = (now: string): void => {
    if (file === ROOT) return changed({ ...texts, template: now });
    // A stack's environment is applied again only if it is named again.
    const isIncluded = [texts.template, ...Object.values(texts.files)].some((other) => other.includes(file));
    const applies = !isIncluded && isEnvironment({ path: file, text: now }) ? [file] : [];
    const environment_files = [...new Set([...texts.environment_files, ...applies])];
    changed({ ...texts, files: { ...texts.files, [file]: now }, environment_files });
  };
  const fromDisk = useRef<Partial<Texts>>({});
  const load = (loaded: Partial<Texts>): void => {
    // What comes as it came before leaves the edits that were made to it meanwhile.
    const { template, files: earlier = {} } = fromDisk.current;
    const news = Object.entries(loaded.files ?? {}).map(([name, text]): [string, string] => [
      name,
      text === earlier[name] ? (texts.files[name] ?? text) : text,
    ]);
    const staying = loaded.template === undefined ? texts.files : stored?.files;
    changed({
      template: loaded.template === undefined || loaded.template === template ? texts.template : loaded.template,
      files: { ...staying, ...Object.fromEntries(news) },
      environment_files: loaded.environment_files ?? texts.environment_files,
    });
    fromDisk.current = { template, ...loaded, files: { ...earlier, ...loaded.files } };
    setUploads(uploads + 1);
    setTarget(undefined);
  };
  const show = (found?: Diagnostic, name = fileOf(found?.location?.file)): void => {
    setFile(name);
    setTarget(found && { ...found });
  };
  return (
    <section class="sources" aria-label="Template and files">
      <Upload stored={Object.keys(stored?.files ?? {})} loaded={load} />
      <div class="card code">
        <div class="row files">
          {[ROOT, ...Object.keys(texts.files)].map((name) => (
            <button key={name} type="button" aria-pressed={name === file} onClick={() => show(undefined, name)}>
              {name === ROOT ? "Template" : name}
            </button>
          ))}
        </div>
        {isMasked && (
          <p class="faint note">It holds a hidden value, which is not shown. To change it, choose its file again.</p>
        )}
        <Editor
          key={`${uploads} ${file}`}
          label={file === ROOT ? "Template" : file}
          text={text}
          changed={isMasked ? undefined : edit}
          findings={here}
          target={target}
        />
      </div>
      <ul class="lines findings" aria-label="Findings" aria-live="polite">
        {findings.slice(0, 50).map((found, at) => (
          <li key={at}>
            <Badge tone={found.severity === "error" ? "bad" : "warn"}>
              {found.severity === "error" ? "Error" : "Warning"}
            </Badge>{" "}
            {found.location && (
              <button type="button" class="plain" onClick={() => show(found)}>
                {found.location.file}:{found.location.line}
              </button>
            )}{" "}
            <span class="words">
              {found.message}
              {found.help && `; ${found.help}`}
            </span>
          </li>
        ))}
      </ul>
    </section>
  );
}
