import type { ComponentChildren } from "preact";
import { Store, useStore } from "../lib/store";
import { Dialog } from "./Dialog";

export interface Question {
  title: string;
  body: ComponentChildren;
  /** The confirming button's text. */
  action: string;
  danger?: boolean;
  wide?: boolean;
}

const asked = new Store<(Question & { answer: (yes: boolean) => void }) | undefined>(undefined);

/** Asks in a dialog, and resolves to the answer. */
export function confirm(question: Question): Promise<boolean> {
  asked.value?.answer(false);
  return new Promise((answer) => asked.set({ ...question, answer }));
}

export function Confirmation() {
  const question = useStore(asked);
  if (!question) return null;
  const { body, answer, ...look } = question;
  function close() {
    answer(false);
    if (asked.value === question) asked.set(undefined);
  }
  return (
    <Dialog key={question} {...look} onSubmit={() => answer(true)} onClose={close}>
      {typeof body === "string" ? <p>{body}</p> : body}
    </Dialog>
  );
}
