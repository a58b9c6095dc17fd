import { structuredPatch } from "diff";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";

import { Paged } from "./parts";

/** Past so many changed lines, a file is shown as replaced whole. */
const MOST_EDITS = 2000;

function changedLines(before: string, after: string): string[] {
  const patch = structuredPatch("", "", before, after, "", "", { context: 3, maxEditLength: MOST_EDITS });
  const marked = (text: string, mark: string): string[] => text.split("\n").map((line) => mark + line);
  if (!patch) return [...marked(before, "-"), ...marked(after, "+")];
  return patch.hunks.flatMap((hunk) => [
    `@ line ${hunk.newStart}`,
    ...hunk.lines.filter((line) => !line.startsWith("\\")),
  ]);
}

const KINDS: Record<string, string> = { "+": "added", "-": "removed", "@": "place" };

export function Diff({ name, before, after }: { name: string; before: string; after: string }): JSX.Element {
  const lines = useMemo(() => changedLines(before, after), [before, after]);
  return (
    <section class="card diff">
      <h3>{name}</h3>
      <Paged items={lines}>
        {(shown) => (
          <pre>
            {shown.map((line, at) => (
              <div key={at} class={KINDS[line.charAt(0)]}>
                {line.replace(/^@ /, "")}
              </div>
            ))}
          </pre>
        )}
      </Paged>
    </section>
  );
}
