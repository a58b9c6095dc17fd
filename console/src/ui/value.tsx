// Values of parameters, properties, attributes and outputs.
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { stringify } from "yaml";

import { useRights } from "../api/identity";
import { useAction } from "../api/load";
import type { OutputView } from "../api/schema";
import { Icon } from "./icon";

/** What the server gives in place of a secret. */
export const MASK = "******";

const SHOWN_CHARACTERS = 600;

export function asText(value: unknown): string {
  return typeof value === "string"
    ? value
    : stringify(value ?? null, { version: "1.1", lineWidth: 0, aliasDuplicateObjects: false }).trimEnd();
}

function Hidden(): JSX.Element {
  return (
    <span class="hidden-value">
      <Icon name="lock" /> Hidden
    </span>
  );
}

export function Value({ of }: { of: unknown }): JSX.Element {
  const [isWhole, setWhole] = useState(false);
  if (of === MASK) return <Hidden />;
  if (of === null || of === undefined || of === "") return <span class="faint">{of === "" ? "empty" : "none"}</span>;
  const text = asText(of);
  const isCut = !isWhole && text.length > SHOWN_CHARACTERS;
  return (
    <>
      <code class="value">{isCut ? `${text.slice(0, SHOWN_CHARACTERS)}…` : text}</code>
      {isCut && (
        <button class="plain" onClick={() => setWhole(true)}>
          Show all
        </button>
      )}
    </>
  );
}

/** An output or an attribute. A secret one is fetched only when a member asks for it. */
export function Result({ of, reveal }: { of: OutputView; reveal: () => Promise<unknown> }): JSX.Element {
  const [revealed, setRevealed] = useState<[unknown]>();
  const [{ isMember }, action] = [useRights(), useAction()];
  const error = of.error ?? action.error?.message;
  if (error) return <span class="words bad-text">{error}</span>;
  if (!of.is_secret) return <Value of={of.value} />;
  const toggle = (): void => action.run(async () => setRevealed(revealed ? undefined : [await reveal()]));
  return (
    <>
      {revealed ? <Value of={revealed[0]} /> : <Hidden />}
      {isMember && (
        <button class="plain" onClick={toggle}>
          {revealed ? "Hide" : "Reveal"}
          <span class="unseen"> {of.name}</span>
        </button>
      )}
    </>
  );
}
