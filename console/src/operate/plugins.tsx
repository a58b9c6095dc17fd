// The plugins: what each may do, what an upgrade changes, and revocation.
import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { OWN, api, call } from "../api/client";
import { useRights } from "../api/identity";
import { type Loaded, useAction, useLoad } from "../api/load";
import type { Listed, Report } from "../api/schema";
import { matches, some } from "../format";
import { go, href, useRoute } from "../router";
import { Confirmed } from "../ui/confirm";
import { Badge, Choices, PageHead, Paged, Search, Table } from "../ui/parts";
import { Empty, Loading, Problem, Shown } from "../ui/states";
import { PluginReport } from "./report";

const ABOVE: [string, string] = ["Plugins", "#/plugins"];

function usePlugins(): Loaded<Listed[]> {
  return useLoad(
    "plugins",
    async (signal) => (await call(api.GET("/v1/{project}/plugins", { params: { path: OWN }, signal }))).plugins,
  );
}

function Standing({ of }: { of: Listed }): JSX.Element {
  if (of.revoked) return <Badge tone="bad">Revoked</Badge>;
  return of.current ? <Badge tone="good">{of.pinned ? "Current, pinned" : "Current"}</Badge> : <Badge>Older</Badge>;
}

function source({ builtin, publisher, signer, project }: Listed): string {
  return (builtin ? "Built in" : (publisher ?? signer ?? "Unsigned")) + (project ? ", this project's own" : "");
}

export function Plugins(): JSX.Element {
  const [plugins, { query }, { isMember }] = [usePlugins(), useRoute(), useRights()];
  const fits = (plugin: Listed): boolean =>
    matches(query.get("search") ?? "", plugin.name, ...plugin.types) &&
    (!query.has("source") || plugin.builtin === (query.get("source") === "builtin"));
  return (
    <>
      <PageHead
        title="Plugins"
        about="Each type is a sandboxed plugin, and reaches the cloud only with the rights that it has declared."
      >
        {isMember && (
          <a class="button primary" href="#/plugins/review">
            Review a file
          </a>
        )}
      </PageHead>
      <div class="row tools">
        <Search label="Search plugins" />
        <Choices
          name="source"
          label="Source"
          options={[
            ["", "All"],
            ["installed", "Installed"],
            ["builtin", "Built in"],
          ]}
        />
      </div>
      <Shown of={plugins}>
        {(all) =>
          !all.some(fits) ? (
            <Empty title="No plugin matches" />
          ) : (
            <Paged items={all.filter(fits).sort((one, other) => Number(one.builtin) - Number(other.builtin))}>
              {(shown) => (
                <Table label="Plugins" columns={["Plugin", "Version", "Status", "Source", "Types"]}>
                  {shown.map((plugin) => (
                    <tr key={plugin.digest + plugin.project}>
                      <td>
                        <a class="name" href={href(["plugins", plugin.name, plugin.digest])}>
                          {plugin.name}
                        </a>
                      </td>
                      <td class="tight">{plugin.version}</td>
                      <td>
                        <Standing of={plugin} />
                      </td>
                      <td>{source(plugin)}</td>
                      <td>{some(plugin.types)}</td>
                    </tr>
                  ))}
                </Table>
              )}
            </Paged>
          )
        }
      </Shown>
    </>
  );
}

export function PluginPage({ name, digest }: { name: string; digest: string }): JSX.Element {
  const [plugins, { isMember, isAdmin }] = [usePlugins(), useRights()];
  const path = { ...OWN, name: digest };
  const versions = plugins.data?.filter((plugin) => plugin.name === name) ?? [];
  const plugin = versions.find((each) => each.digest === digest);
  const since = plugin && versions[versions.indexOf(plugin) - 1]?.digest;
  const report = useLoad(
    `${digest} ${since}`,
    async (signal) =>
      (await call(api.GET("/v1/{project}/plugins/{name}", { params: { path, query: { since } }, signal }))).plugin,
  );
  const asked = { params: { path, query: { private: Boolean(plugin?.project) } } };
  const route = "/v1/{project}/plugins/{name}/revocation";
  const title = `${name} ${plugin?.version ?? ""}`;
  return (
    <>
      <PageHead
        title={title}
        above={ABOVE}
        beside={plugin && <Standing of={plugin} />}
        about={plugin && source(plugin)}
      >
        {plugin &&
          (plugin.project ? isMember : isAdmin) &&
          (plugin.revoked ? (
            <Confirmed
              key="undo"
              label="Reinstate"
              title={`Reinstate ${title}?`}
              work={() => call(api.DELETE(route, asked)).then(plugins.reload)}
            >
              <p>It can then act again, with the rights on this page.</p>
            </Confirmed>
          ) : (
            <Confirmed
              key="do"
              label="Revoke"
              title={`Revoke ${title}?`}
              isDangerous
              work={() => call(api.PUT(route, asked)).then(plugins.reload)}
            >
              <p>
                Its running actions stop at once, in {plugin.project ? "this project" : "every project"}. Its resources
                stay, and cannot be updated or deleted until it is reinstated or a later version is installed.
              </p>
            </Confirmed>
          ))}
      </PageHead>
      {versions.length > 1 && (
        <div class="row tools">
          <nav class="choices" aria-label="Versions">
            {versions.map((each) => (
              <a key={each.digest} href={href(["plugins", name, each.digest])} aria-current={each === plugin}>
                {each.version}
              </a>
            ))}
          </nav>
        </div>
      )}
      <Shown of={plugins}>
        {() =>
          plugin ? (
            <Shown of={report}>{(data) => <PluginReport of={data} />}</Shown>
          ) : (
            <Empty title="No such plugin is installed" />
          )
        }
      </Shown>
    </>
  );
}

/** Shows what a file may do and what it would change, before it is installed. */
export function PluginReview(): JSX.Element {
  const [{ isAdmin }, reviewing, installing] = [useRights(), useAction(), useAction()];
  const [reviewed, setReviewed] = useState<{ bytes: ArrayBuffer; report: Report }>();
  const send = async (bytes: ArrayBuffer, isDry: boolean): Promise<Report> => {
    const params = { path: OWN, query: { dry_run: isDry, private: !isAdmin } };
    const headers = { "Content-Type": "application/octet-stream" };
    return (
      await call(api.POST("/v1/{project}/plugins", { params, headers, body: bytes, bodySerializer: (body) => body }))
    ).plugin;
  };
  const review = (file?: File): void => {
    setReviewed(undefined);
    // The bytes are kept, so that what is installed is what was reviewed.
    if (file)
      reviewing.run(() =>
        file.arrayBuffer().then(async (bytes) => setReviewed({ bytes, report: await send(bytes, true) })),
      );
  };
  const install = (bytes: ArrayBuffer): void =>
    installing.run(() => send(bytes, false).then(({ name, digest }) => go(href(["plugins", name, digest]))));
  return (
    <>
      <PageHead
        title="Review a plugin"
        above={ABOVE}
        about={`Nothing of it runs until you install it${isAdmin ? " for all projects" : " for this project"}.`}
      />
      <label class="field">
        A signed plugin's file
        <input type="file" accept=".wasm" onChange={(event) => review(event.currentTarget.files?.[0])} />
      </label>
      {reviewing.isBusy && <Loading />}
      <Problem error={reviewing.error} title="It cannot be installed" />
      {reviewed && (
        <>
          <h2>
            {reviewed.report.name} {reviewed.report.version}
          </h2>
          <PluginReport of={reviewed.report} />
          <Problem error={installing.error} title="It was not installed" />
          <div class="row end">
            <button class="primary" disabled={installing.isBusy} onClick={() => install(reviewed.bytes)}>
              Install with these rights
            </button>
          </div>
        </>
      )}
    </>
  );
}
