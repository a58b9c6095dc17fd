// Small parts that many screens share.
import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";

import { type Tone, moment, statusText, toneOf } from "../format";
import { hrefHere, replace, useRoute, useTitle } from "../router";
import { Icon } from "./icon";

export function Badge({ tone = "idle", children }: { tone?: Tone; children: ComponentChildren }): JSX.Element {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Status({ status }: { status: string }): JSX.Element {
  return (
    <Badge tone={toneOf(status)}>
      <Icon name={toneOf(status)} />
      {statusText(status)}
    </Badge>
  );
}

export function Time({ at }: { at: string }): JSX.Element {
  return <time dateTime={at}>{moment(at)}</time>;
}

interface Heading {
  title: string;
  /** The screen above this one: its name, and its address. */
  above?: [string, string];
  beside?: ComponentChildren;
  about?: ComponentChildren;
  children?: ComponentChildren;
}

export function PageHead({ title, above, beside, about, children }: Heading): JSX.Element {
  useTitle(title);
  return (
    <header class="page-head">
      <div>
        {above && (
          <a class="above" href={above[1]}>
            {above[0]}
          </a>
        )}
        <div class="row">
          <h1 tabIndex={-1}>{title}</h1>
          {beside}
        </div>
        {about && <p class="about">{about}</p>}
      </div>
      <div class="row">{children}</div>
    </header>
  );
}

/** It keeps its text in the address, under `search`. */
export function Search({ label }: { label: string }): JSX.Element {
  const value = useRoute().query.get("search") ?? "";
  return (
    <label class="search">
      <Icon name="search" />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        value={value}
        onInput={(event) => replace(hrefHere({ search: event.currentTarget.value, page: undefined }))}
      />
    </label>
  );
}

/** Links that each give a parameter of the address a value. The first is for none. */
export function Choices({
  name,
  label,
  options,
}: {
  name: string;
  label: string;
  options: [string, string][];
}): JSX.Element {
  const chosen = useRoute().query.get(name) ?? "";
  return (
    <nav class="choices" aria-label={label}>
      {options.map(([value, text]) => (
        <a key={value} href={hrefHere({ [name]: value, page: undefined })} aria-current={value === chosen}>
          {text}
        </a>
      ))}
    </nav>
  );
}

export function Table({
  label,
  columns,
  children,
}: {
  label: string;
  columns: string[];
  children: ComponentChildren;
}): JSX.Element {
  return (
    <div class="table" role="region" aria-label={label} tabIndex={0}>
      <table>
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column} scope="col">
                {column}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

export const PAGE = 100;

export function Pager({
  page,
  total,
  turn,
}: {
  page: number;
  total: number;
  turn: (page: number) => void;
}): JSX.Element | null {
  const last = Math.min(total, (page + 1) * PAGE);
  return total <= PAGE && page === 0 ? null : (
    <div class="row pager">
      <span>{`${Math.min(last, page * PAGE + 1)} to ${last} of ${total.toLocaleString("en")}`}</span>
      <button disabled={page === 0} onClick={() => turn(page - 1)}>
        Previous
      </button>
      <button disabled={last === total} onClick={() => turn(page + 1)}>
        Next
      </button>
    </div>
  );
}

/** Draws one page of some items, so that any number of them costs the same. */
export function Paged<T>({ items, children }: { items: T[]; children: (some: T[]) => ComponentChildren }): JSX.Element {
  const [wanted, turn] = useState(0);
  const page = Math.max(0, Math.min(wanted, Math.ceil(items.length / PAGE) - 1));
  return (
    <>
      {children(items.slice(page * PAGE, (page + 1) * PAGE))}
      <Pager page={page} total={items.length} turn={turn} />
    </>
  );
}

export function Facts({ of }: { of: [string, ComponentChildren][] }): JSX.Element {
  return (
    <dl class="facts">
      {of
        .filter(([, value]) => value)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name.split(/(?<=_)/).flatMap((word) => [word, <wbr />])}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
