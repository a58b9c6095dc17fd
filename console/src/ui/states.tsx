// What stands in place of data: while it loads, when there is none, and when it cannot be had.
import type { ComponentChildren, JSX } from "preact";

import type { ApiError } from "../api/client";
import type { Loaded } from "../api/load";
import type { Tone } from "../format";
import { Icon } from "./icon";

interface Titled {
  title: string;
  children?: ComponentChildren;
}

export function Callout({ tone, title, children }: Titled & { tone: Tone }): JSX.Element {
  return (
    <div class={`callout ${tone}`} role={tone === "bad" ? "alert" : "status"}>
      <Icon name={tone === "bad" ? "warn" : tone} />
      <div>
        <strong>{title}</strong>
        {children}
      </div>
    </div>
  );
}

export function Problem({ error, title }: { error?: ApiError; title: string }): JSX.Element | null {
  return error ? (
    <Callout tone="bad" title={title}>
      <p class="words">{error.message}</p>
    </Callout>
  ) : null;
}

export function Empty({ title, children }: Titled): JSX.Element {
  return (
    <div class="empty">
      <strong>{title}</strong>
      {children}
    </div>
  );
}

export function Loading(): JSX.Element {
  return (
    <div class="empty loading" role="status">
      <Icon name="busy" /> Loading…
    </div>
  );
}

export function Failed({ error, retry }: { error: ApiError; retry?: () => void }): JSX.Element {
  const titles: Record<number, string> = { 403: "You are not allowed to see this", 404: "Not found" };
  return (
    <div class="empty" role="alert">
      <strong>{titles[error.status] ?? "This could not be loaded"}</strong>
      <p class="words">{error.message}</p>
      {error.mayPass ? (
        <p>Trying again…</p>
      ) : (
        retry && !(error.status in titles) && <button onClick={retry}>Try again</button>
      )}
    </div>
  );
}

export function Shown<T>({ of, children }: { of: Loaded<T>; children: (data: T) => ComponentChildren }): JSX.Element {
  if (of.data !== undefined) return <>{children(of.data)}</>;
  return of.error ? <Failed error={of.error} retry={of.reload} /> : <Loading />;
}
