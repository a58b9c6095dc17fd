// One version of a plugin, in plain words.
import type { JSX } from "preact";

import type { Report } from "../api/schema";
import { href } from "../router";
import { Badge, Facts } from "../ui/parts";
import { Callout } from "../ui/states";

export function PluginReport({ of }: { of: Report }): JSX.Element {
  const added = of.types.flatMap(({ rights }) => rights.filter((right) => right.new));
  return (
    <>
      <Facts
        of={[
          ["Digest", <code>{of.digest}</code>],
          ["Signed by", of.signer && <code>{of.signer}</code>],
        ]}
      />
      {of.warnings?.map((warning) => (
        <Callout key={warning} tone="warn" title={warning} />
      ))}
      {of.compared_with && (
        <section class="card">
          <h2>What changes since {of.compared_with}</h2>
          <ul class="lines">
            {added.map(({ text }, at) => (
              <li key={at}>
                <Badge tone="warn">New right</Badge> {text}
              </li>
            ))}
            {of.changes?.map(({ text, breaks }) => (
              <li key={text}>
                {breaks && <Badge tone="bad">Breaking</Badge>} {text}
              </li>
            ))}
            {added.length === 0 && !of.changes?.length && (
              <li>It has no new right, and its types take and give the same.</li>
            )}
          </ul>
        </section>
      )}
      {of.broken_stacks && (
        <Callout
          tone="bad"
          title="These stacks keep their version. To be updated, each needs another template, or a pin"
        >
          <ul>
            {of.broken_stacks.map(({ stack, project, cause }) => (
              <li key={project + stack}>
                {stack}, of project {project}: {cause}
              </li>
            ))}
          </ul>
        </Callout>
      )}
      {of.types.map(({ manifest, rights }) => (
        <section key={manifest.name} class="card">
          <h2>
            <a href={href(["types", manifest.name])}>{manifest.name}</a>
          </h2>
          <p class="faint">{rights.length === 0 ? "It may reach nothing but its own record." : "It may:"}</p>
          <ul class="lines">
            {rights.map((right, at) => (
              <li key={at}>
                {right.new && <Badge tone="warn">New</Badge>} {right.withheld && <Badge>Withheld by policy</Badge>}{" "}
                {right.text}
                {right.dangers.map((danger) => (
                  <p key={danger}>
                    <Badge tone="bad">Dangerous</Badge> {danger}
                  </p>
                ))}
              </li>
            ))}
          </ul>
        </section>
      ))}
    </>
  );
}
