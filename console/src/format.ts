// Times, sizes and statuses in words.

export type Tone = "good" | "busy" | "bad" | "warn" | "idle";

export function toneOf(status: string): Tone {
  if (status.endsWith("_FAILED")) return "bad";
  if (status.endsWith("_IN_PROGRESS")) return "busy";
  if (status === "ROLLBACK_COMPLETE" || status === "SUSPEND_COMPLETE") return "warn";
  return status === "INIT_COMPLETE" || status === "DELETE_COMPLETE" ? "idle" : "good";
}

export function sentence(word: string): string {
  return word.charAt(0).toUpperCase() + word.slice(1).toLowerCase().replaceAll("_", " ");
}

export function statusText(status: string): string {
  return status === "INIT_COMPLETE" ? "Not begun" : sentence(status);
}

export function count(number: number, noun: string): string {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

export function duration(milliseconds: number): string {
  const seconds = Math.round(milliseconds / 1000);
  if (milliseconds < 1000) return `${Math.max(0, Math.round(milliseconds))} ms`;
  if (seconds < 60) return `${(milliseconds / 1000).toFixed(1)} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes} min ${seconds % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function bytes(number: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, number)) / 10));
  return `${Number((number / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export function moment(time: string | number): string {
  const date = new Date(time);
  return Number.isNaN(date.getTime()) ? String(time) : DATE.format(date);
}

/** The first few of some names, and how many more there are. */
export function some(names: string[], most = 3): string {
  return names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");
}

export function matches(search: string, ...texts: string[]): boolean {
  const wanted = search.trim().toLowerCase();
  return texts.some((text) => text.toLowerCase().includes(wanted));
}
