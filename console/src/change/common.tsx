// What the screens that change a stack share.
import type { ComponentChildren, JSX } from "preact";

import { type StackPath } from "../api/client";
import { useRights } from "../api/identity";
import { href } from "../router";
import { Empty } from "../ui/states";

export const PLAN = "/v1/{project}/stacks/{stack}/{id}/plan";
export const SAVED = "/v1/{project}/stacks/{stack}/{id}/plans/{name}";

export const CHANGED = "The stack has changed since this plan was made. This is the plan now.";

/** A stack, and a text that changes when one of its operations starts or ends. */
export interface Moment {
  path: StackPath;
  epoch: string;
}

export function addressOf({ stack, id }: StackPath, tab = "graph"): string {
  return href(["stacks", stack, id, tab]);
}

export function ForMembers({ children }: { children: ComponentChildren }): JSX.Element {
  return useRights().isMember ? (
    <>{children}</>
  ) : (
    <Empty title="You may only read in this project">
      <p>A change takes the member role.</p>
    </Empty>
  );
}
