// The reference of the resource types, from their manifests.
import type { JSX } from "preact";

import { OWN, api, call } from "./api/client";
import { type Loaded, useLoad } from "./api/load";
import type { Constraint, Property, Support, TypeManifest } from "./api/schema";
import { matches } from "./format";
import { href, useRoute } from "./router";
import { Badge, PageHead, Search, Table } from "./ui/parts";
import { Empty, Shown } from "./ui/states";

function useTypes(): Loaded<TypeManifest[]> {
  return useLoad(
    "types",
    async (signal) => (await call(api.GET("/v1/{project}/manifests", { params: { path: OWN }, signal }))).manifests,
  );
}

/** A description, in which backticks mark code and nothing else is markup. */
function Prose({ text = "" }: { text?: string }): JSX.Element {
  return <>{text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? <code key={at}>{part}</code> : part))}</>;
}

function Standing({ support }: { support?: Support }): JSX.Element | null {
  if (!support || support.status === "SUPPORTED") return null;
  return (
    <Badge tone="warn">
      {support.status === "UNSUPPORTED" ? "Unsupported" : "Deprecated"}
      {support.message && `: ${support.message}`}
    </Badge>
  );
}

export function Types(): JSX.Element {
  const [types, search] = [useTypes(), useRoute().query.get("search") ?? ""];
  const fits = (type: TypeManifest): boolean =>
    type.support?.status !== "HIDDEN" && matches(search, type.name, type.description);
  return (
    <>
      <PageHead title="Types" about="What a template's resources can be." />
      <div class="row tools">
        <Search label="Search types" />
      </div>
      <Shown of={types}>
        {(all) =>
          !all.some(fits) ? (
            <Empty title="No type matches" />
          ) : (
            <Table label="Types" columns={["Type", "What it makes"]}>
              {all.filter(fits).map(({ name, description }) => (
                <tr key={name}>
                  <td>
                    <a class="name" href={href(["types", name])}>
                      {name}
                    </a>
                  </td>
                  <td>
                    <Prose text={description.split("\n\n")[0]} />
                  </td>
                </tr>
              ))}
            </Table>
          )
        }
      </Shown>
    </>
  );
}

function bounds({ min, max }: { min?: number | null; max?: number | null }): string {
  return min == null ? `at most ${max}` : max == null ? `at least ${min}` : `from ${min} to ${max}`;
}

function rule(constraint: Constraint): string {
  if ("range" in constraint) return bounds(constraint.range);
  if ("length" in constraint) return `length ${bounds(constraint.length)}`;
  if ("modulo" in constraint) return `${constraint.modulo.offset} more than a multiple of ${constraint.modulo.step}`;
  if ("allowed_values" in constraint)
    return `one of ${constraint.allowed_values.map((value) => JSON.stringify(value)).join(", ")}`;
  return "allowed_pattern" in constraint
    ? `matches ${constraint.allowed_pattern}`
    : `a valid ${constraint.custom_constraint}`;
}

/** Each property, followed by the keys of its maps. */
function flatten(properties: Record<string, Property>, above = ""): [string, Property, boolean][] {
  return Object.entries(properties).flatMap(([name, property]): [string, Property, boolean][] => [
    [above + name, property, above === ""],
    ...flatten((property.items ?? property).properties ?? {}, `${above}${name}${property.items ? "[]" : ""}.`),
  ]);
}

function Properties({
  title,
  of,
  withUpdates,
}: {
  title: string;
  of: Record<string, Property>;
  withUpdates: boolean;
}): JSX.Element | null {
  const change = ({ immutable, update_allowed }: Property): string =>
    immutable ? "Is refused" : update_allowed ? "Updates in place" : "Replaces";
  const rules = (property: Property): string[] => [
    ...(property.default === undefined ? [] : [`default ${JSON.stringify(property.default)}`]),
    ...(property.constraints ?? []).map(rule),
    ...(property.items?.constraints ?? []).map((constraint) => `each ${rule(constraint)}`),
  ];
  return Object.keys(of).length === 0 ? null : (
    <>
      <h2>{title}</h2>
      <Table label={title} columns={["Name", "Type", "Description", ...(withUpdates ? ["A change"] : [])]}>
        {flatten(of).map(([name, property, isOwn]) => (
          <tr key={name}>
            <td>
              <code>{name}</code> {property.required && <Badge tone="busy">Required</Badge>}
            </td>
            <td class="tight">{property.items ? `list of ${property.items.type}` : property.type}</td>
            <td>
              <Prose text={property.description} /> <Standing support={property.support} />
              {property.unimplemented && <Badge tone="warn">Not implemented</Badge>}
              <p class="faint">{rules(property).join("; ")}</p>
            </td>
            {withUpdates && <td class="tight">{isOwn && change(property)}</td>}
          </tr>
        ))}
      </Table>
    </>
  );
}

export function TypePage({ name }: { name: string }): JSX.Element {
  const types = useTypes();
  const type = types.data?.find((each) => each.name === name || each.aliases?.includes(name));
  const marks = type && (
    <>
      {type.holds_data && <Badge tone="warn">Holds data</Badge>}
      {type.for_admins && <Badge>For administrators</Badge>}
      <Standing support={type.support} />
    </>
  );
  return (
    <>
      <PageHead title={name} above={["Types", "#/types"]} beside={marks} />
      <Shown of={types}>
        {() =>
          !type ? (
            <Empty title="No installed type has this name">
              <p>It may be a nested template, or a name that an environment maps.</p>
            </Empty>
          ) : (
            <>
              {type.description.split("\n\n").map((text, at) => (
                <p key={at} class="prose">
                  <Prose text={text} />
                </p>
              ))}
              <Properties title="Properties" of={type.properties} withUpdates />
              <Properties title="Update policy" of={type.update_policy ?? {}} withUpdates={false} />
              {Object.keys(type.attributes).length > 0 && (
                <>
                  <h2>Attributes</h2>
                  <Table label="Attributes" columns={["Name", "Type", "Description"]}>
                    {Object.entries(type.attributes).map(([name, { type, description, sensitive }]) => (
                      <tr key={name}>
                        <td>
                          <code>{name}</code> {sensitive && <Badge>Secret</Badge>}
                        </td>
                        <td class="tight">{type}</td>
                        <td>
                          <Prose text={description} />
                        </td>
                      </tr>
                    ))}
                  </Table>
                </>
              )}
            </>
          )
        }
      </Shown>
    </>
  );
}
