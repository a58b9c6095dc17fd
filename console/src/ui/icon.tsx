import type { JSX } from "preact";

const PATHS = {
  stacks: "M8 2 2 5l6 3 6-3zM2 8l6 3 6-3M2 11l6 3 6-3",
  types: "M3 3.5A1.5 1.5 0 0 1 4.5 2H13v10H4.5A1.5 1.5 0 0 0 3 13.5zM3 13.5c0 .7.6 1 1.5 1H13M6 5.5h4",
  plugins: "M6 1.5v3M10 1.5v3M4 4.5h8V8a4 4 0 0 1-8 0zM8 12v2.5",
  quotas: "M2.5 12a6 6 0 1 1 11 0M8 10l2.5-3.5",
  audit: "M3 4h10M3 8h10M3 12h6",
  good: "m3.5 8.5 3 3 6-7",
  bad: "m4.5 4.5 7 7m0-7-7 7",
  busy: "M8 2.5A5.5 5.5 0 1 1 2.5 8",
  warn: "M8 2.5 1.8 13.5h12.4zM8 7v2.5M8 11.6v.1",
  idle: "M8 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8z",
  plus: "M8 3v10M3 8h10",
  minus: "M3 8h10",
  lock: "M3.5 7.5h9v6h-9zM5.5 7.5V5a2.5 2.5 0 0 1 5 0v2.5",
  into: "m6 3.5 4.5 4.5L6 12.5",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM10.5 10.5 14 14",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): JSX.Element {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
