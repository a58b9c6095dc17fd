// The user's token. It is sent in a header and never as a cookie, so no other site can act with it.
// It lasts as long as a tab, and a new tab gets it from one that is open.
import { replace } from "../router";
import { Store } from "../store";
import type { Project } from "./schema";

export interface Session {
  token: string;
  projects: Project[];
  /** The token is that of `cresset console`, and not Keystone's. */
  isLocal: boolean;
  hasExpired?: boolean;
}

type Message = { kind: "ask" } | { kind: "offer"; session: Session } | { kind: "end" };

const KEY = "cresset.session";
const PATIENCE_MS = 150;

export const session = new Store<Session | null>(null);
const tabs = new BroadcastChannel(KEY);
let isAsking = false;

session.subscribe((now) => (now ? sessionStorage.setItem(KEY, JSON.stringify(now)) : sessionStorage.removeItem(KEY)));

tabs.onmessage = ({ data }: MessageEvent<Message>) => {
  const own = session.value;
  if (data.kind === "ask" && own && !own.hasExpired)
    tabs.postMessage({ kind: "offer", session: own } satisfies Message);
  if (data.kind === "offer" && isAsking && !own) session.set(data.session);
  if (data.kind === "end") session.set(null);
};

/** Takes the token out of the address that `cresset console` printed, so that the address can be shared. */
function takeLocalToken(): void {
  const token = /^#token=(\w+)$/.exec(location.hash)?.[1];
  if (!token) return;
  replace("#/stacks");
  // On a server it would be a link that signs its reader in as someone else.
  if (location.hostname === "127.0.0.1" && token.length === 32) session.set({ token, projects: [], isLocal: true });
}

export async function restoreSession(): Promise<void> {
  session.set(JSON.parse(sessionStorage.getItem(KEY) ?? "null") as Session | null);
  takeLocalToken();
  addEventListener("hashchange", takeLocalToken);
  if (session.value) return;
  isAsking = true;
  tabs.postMessage({ kind: "ask" } satisfies Message);
  await new Promise((resolve) => setTimeout(resolve, PATIENCE_MS));
  isAsking = false;
}

export function signOut(): void {
  session.set(null);
  tabs.postMessage({ kind: "end" } satisfies Message);
}
