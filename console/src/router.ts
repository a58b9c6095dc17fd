// The address. All that a screen shows is named in its fragment, so a link holds behind any proxy.
import { useEffect } from "preact/hooks";

import { Store, useStore } from "./store";

export interface Route {
  parts: string[];
  query: URLSearchParams;
}

type Query = Record<string, string | undefined>;

function current(): Route {
  const url = URL.canParse(location.hash.slice(1), "https://console")
    ? new URL(location.hash.slice(1), "https://console")
    : null;
  try {
    // Parsing as a URL has removed each `..`, which could otherwise steer a request.
    return {
      parts: (url?.pathname ?? "").split("/").filter(Boolean).map(decodeURIComponent),
      query: url?.searchParams ?? new URLSearchParams(),
    };
  } catch {
    return { parts: ["unknown"], query: new URLSearchParams() };
  }
}

const route = new Store(current());
addEventListener("hashchange", () => route.set(current()));

export function useRoute(): Route {
  return useStore(route);
}

export function href(parts: string[], query: Query = {}): string {
  const given = Object.entries(query).filter((pair): pair is [string, string] => Boolean(pair[1]));
  const search = new URLSearchParams(given).toString();
  return `#/${parts.map(encodeURIComponent).join("/")}${search && `?${search}`}`;
}

/** This screen's address, with some of its query changed. */
export function hrefHere(changes: Query): string {
  return href(route.value.parts, { ...Object.fromEntries(route.value.query), ...changes });
}

export function go(address: string): void {
  location.hash = address;
}

/** Goes to an address with no new entry in the browser's history. */
export function replace(address: string): void {
  history.replaceState(null, "", address);
  route.set(current());
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · Cresset`;
  }, [title]);
}
