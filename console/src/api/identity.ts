// Who is signed in. The server decides what they may do: this only keeps from them what it would refuse.
import { createContext } from "preact";
import { useContext } from "preact/hooks";

import type { Identity } from "./schema";

export const IdentityContext = createContext<Identity | null>(null);

export interface Rights {
  identity: Identity | null;
  isMember: boolean;
  isAdmin: boolean;
}

export function useRights(): Rights {
  const identity = useContext(IdentityContext);
  const isAdmin = identity?.role === "admin";
  return { identity, isAdmin, isMember: isAdmin || identity?.role === "member" };
}
