// A plan's steps, at every depth.
import type { Planned } from "../api/schema";

export interface PlanStep extends Planned {
  path: string;
  /** Its own object's data is at stake, and not only that of a member. */
  endangers: boolean;
}

export function stepsOf(plan: Planned[]): PlanStep[] {
  return plan.flatMap((planned) => {
    const path = [...planned.resource.path, planned.resource.name].join("/");
    const endangers = planned.loses_data && !planned.children.some((child) => child.loses_data);
    return [{ ...planned, path, endangers }, ...stepsOf(planned.children)];
  });
}

export function isIdle({ step, moved_from, imports }: Planned): boolean {
  return step === "unchanged" && !moved_from && !imports;
}

/** Equal for two plans that do the same to the same resources. */
export function gist(plan: Planned[]): string {
  const lines = stepsOf(plan).map(({ path, step, loses_data, differences }) =>
    JSON.stringify([path, step, loses_data, differences]),
  );
  return lines.sort().join();
}
