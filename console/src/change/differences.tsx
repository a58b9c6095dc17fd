// How the template, the parameters and the files differ between two revisions.
import type { JSX } from "preact";

import type { StackPath } from "../api/client";
import { useLoad } from "../api/load";
import { sourcesOf } from "../api/revisions";
import type { Sources } from "../api/schema";
import { Diff } from "../ui/diff";
import { Empty, Shown } from "../ui/states";
import { asText } from "../ui/value";

/** Each file's name and text. */
function texts(sources: Sources | undefined, asWritten: boolean): Map<string, string> {
  if (!sources) return new Map();
  const sections = Object.entries(sources.environment).filter(([, section]) => Object.keys(section).length > 0);
  return new Map([
    ["Template", (asWritten && sources.template_text) || `${asText(sources.template)}\n`],
    ["Parameters and environment", sections.length > 0 ? `${asText(Object.fromEntries(sections))}\n` : ""],
    ...Object.entries(sources.files).map(([name, text]): [string, string] => [`File ${name}`, text]),
  ]);
}

interface Props {
  path: StackPath;
  /** A revision, or 0 for nothing. */
  since: number;
  /** A revision, or what a plan was saved with. */
  until: number | Sources;
}

export function Differences({ path, since, until }: Props): JSX.Element {
  const changed = useLoad(`${since} ${typeof until === "number" && until}`, async (signal) => {
    const both = await Promise.all(
      [since, until].map(async (each) =>
        typeof each === "object" ? each : each ? sourcesOf(path, each, signal) : undefined,
      ),
    );
    const asWritten = both.every((sources) => !sources || sources.template_text);
    const [before, after] = [texts(both[0], asWritten), texts(both[1], asWritten)];
    const files = [...new Set([...after.keys(), ...before.keys()])].map((name) => ({
      name,
      before: before.get(name) ?? "",
      after: after.get(name) ?? "",
    }));
    return files.filter((file) => file.before !== file.after);
  });
  return (
    <Shown of={changed}>
      {(files) =>
        files.length > 0 ? (
          files.map((file) => <Diff key={file.name} {...file} />)
        ) : (
          <Empty title="Nothing that can be shown differs">
            <p>Hidden parameters are not compared.</p>
          </Empty>
        )
      }
    </Shown>
  );
}
