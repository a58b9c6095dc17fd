import type { JSX } from "preact";

import { api, call } from "../api/client";
import { Confirmed } from "../ui/confirm";
import type { Live } from "./live";

export function isProtected({ protection }: Live, resource: string | null): boolean {
  return protection.some((each) => each.resource === resource);
}

/** Protects the resource at a path, or with none the stack, or lifts that. */
export function Protect({ live, resource }: { live: Live; resource: string | null }): JSX.Element {
  const asked = { params: { path: live.path }, body: { resources: resource === null ? [] : [resource] } };
  const name = resource ?? live.path.stack;
  return isProtected(live, resource) ? (
    <Confirmed
      label="Unprotect"
      title={`Lift the protection of ${name}?`}
      isDangerous
      work={() => call(api.POST("/v1/{project}/stacks/{stack}/{id}/unprotect", asked)).then(live.reloadProtection)}
    >
      <p>An update or a delete can then destroy it.</p>
    </Confirmed>
  ) : (
    <Confirmed
      label="Protect"
      title={`Protect ${name}?`}
      work={() => call(api.POST("/v1/{project}/stacks/{stack}/{id}/protect", asked)).then(live.reloadProtection)}
    >
      <p>
        Until that is lifted, nothing can delete, replace or rebuild {resource === null ? "any of its resources" : "it"}
        .
      </p>
    </Confirmed>
  );
}
