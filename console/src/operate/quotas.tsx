// What each project uses, against its quotas.
import type { JSX } from "preact";

import { OWN, api, call } from "../api/client";
import { useRights } from "../api/identity";
import { useLoad } from "../api/load";
import type { Usage, Used } from "../api/schema";
import { bytes, matches } from "../format";
import { useRoute } from "../router";
import { PageHead, Paged, Search } from "../ui/parts";
import { Empty, Shown } from "../ui/states";

const MEASURES: [keyof Used, string][] = [
  ["stacks", "Stacks"],
  ["resources", "Resources"],
  ["running_actions", "Running actions"],
  ["memory_bytes", "Memory"],
  ["stored_bytes", "Storage"],
  ["software_configs", "Software configs"],
];

/** The share of its tightest quota that a project uses. */
function fullness({ used, quotas }: Usage): number {
  return Math.max(...MEASURES.map(([name]) => used[name] / Math.max(1, quotas[name] ?? Infinity)));
}

export function Quotas(): JSX.Element {
  const [{ identity, isAdmin }, search] = [useRights(), useRoute().query.get("search") ?? ""];
  const usages = useLoad("quotas", async (signal) => {
    const asked = { params: { path: OWN }, signal };
    const all = isAdmin ? (await call(api.GET("/v1/{project}/quotas", asked))).quotas : [];
    if (!all.some((usage) => usage.project_id === identity?.project_id))
      all.push((await call(api.GET("/v1/{project}/quota", asked))).quota);
    return all.sort((one, other) => fullness(other) - fullness(one));
  });
  const nameOf = ({ project_id }: Usage): string =>
    project_id === identity?.project_id ? identity.project_name : project_id;
  const fits = (usage: Usage): boolean => matches(search, nameOf(usage), usage.project_id);
  return (
    <>
      <PageHead
        title="Quotas"
        about={isAdmin ? "What each project uses. Those nearest to a quota come first." : "What this project uses."}
      >
        <button onClick={usages.reload}>Refresh</button>
      </PageHead>
      {isAdmin && (
        <div class="row tools">
          <Search label="Search projects" />
        </div>
      )}
      <Shown of={usages}>
        {(all) =>
          !all.some(fits) ? (
            <Empty title="No project matches" />
          ) : (
            <Paged items={all.filter(fits)}>
              {(shown) => shown.map((usage) => <Project key={usage.project_id} name={nameOf(usage)} usage={usage} />)}
            </Paged>
          )
        }
      </Shown>
    </>
  );
}

function Project({ name, usage: { used, quotas } }: { name: string; usage: Usage }): JSX.Element {
  return (
    <section class="card" aria-label={name}>
      <h2>{name}</h2>
      <dl class="meters">
        {MEASURES.map(([key, label]) => {
          const [now, most] = [used[key], quotas[key]];
          const shown = (number: number): string =>
            key.endsWith("_bytes") ? bytes(number) : number.toLocaleString("en");
          return (
            <div key={key}>
              <dt>{label}</dt>
              <dd>
                <strong>{shown(now)}</strong>{" "}
                <span class="faint">{most === null ? "with no limit" : `of ${shown(most)}`}</span>
                {most !== null && (
                  <meter
                    aria-label={label}
                    value={now}
                    max={Math.max(1, most)}
                    low={0.75 * most}
                    high={0.9 * most}
                    optimum={0}
                  />
                )}
              </dd>
            </div>
          );
        })}
      </dl>
    </section>
  );
}
