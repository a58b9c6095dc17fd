import type { ComponentChildren, JSX } from "preact";
import { useEffect, useId, useRef, useState } from "preact/hooks";

import { useAction } from "../api/load";
import { Problem } from "./states";

interface Question {
  /** The words on the button that asks, and on the one that agrees. */
  label: string;
  title: string;
  isDangerous?: boolean;
  work: () => Promise<unknown>;
  children: ComponentChildren;
}

/** A button that asks before it acts. */
export function Confirmed(question: Question): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <button onClick={() => setOpen(true)}>{question.label}</button>
      {isOpen && <Dialog {...question} closed={() => setOpen(false)} />}
    </>
  );
}

function Dialog({ label, title, isDangerous, work, children, closed }: Question & { closed: () => void }): JSX.Element {
  const [dialog, action, id] = [useRef<HTMLDialogElement>(null), useAction(), useId()];
  useEffect(() => dialog.current?.showModal(), [dialog]);
  const close = (): void => dialog.current?.close();
  return (
    <dialog ref={dialog} aria-labelledby={id} onClose={closed}>
      <h2 id={id}>{title}</h2>
      {children}
      <Problem error={action.error} title="That was not done" />
      <div class="row end">
        <button onClick={close}>Back</button>
        <button
          class={isDangerous ? "danger" : "primary"}
          disabled={action.isBusy}
          onClick={() => action.run(() => work().then(close))}
        >
          {label}
        </button>
      </div>
    </dialog>
  );
}
