import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Button } from "./Button";
import { ErrorState } from "./states";

export interface DialogProps {
  title: string;
  children?: ComponentChildren;
  onClose: () => void;
  /** The text of the button that calls onSubmit. Without it there is only Close. */
  action?: string;
  /** The dialog closes once this has succeeded, unless it gives false. A failure is shown in it. */
  onSubmit?: () => unknown;
  danger?: boolean;
  disabled?: boolean;
  wide?: boolean;
}

/** A modal form, which is open for as long as it is rendered. */
export function Dialog({ title, children, onClose, action, onSubmit, danger, disabled, wide }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<Error>();

  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    return () => element?.close();
  }, []);

  async function submit(event: Event) {
    event.preventDefault();
    event.stopPropagation();
    setBusy(true);
    setError(undefined);
    try {
      if ((await onSubmit?.()) !== false) onClose();
    } catch (failure) {
      setError(failure as Error);
    }
    setBusy(false);
  }

  // A file input's cancel bubbles.
  const cancel = (event: Event) => event.target === dialog.current && onClose();

  return (
    <dialog ref={dialog} class={wide ? "wide" : ""} aria-labelledby={heading} onCancel={cancel}>
      <form onSubmit={submit}>
        <h2 id={heading}>{title}</h2>
        <div class="stack">
          {children}
          {error && <ErrorState error={error} />}
        </div>
        <footer>
          <Button onClick={onClose}>{!action ? "Close" : action.startsWith("Cancel") ? "Go back" : "Cancel"}</Button>
          {action && (
            <Button submit kind={danger ? "danger" : "primary"} busy={busy} disabled={disabled}>
              {action}
            </Button>
          )}
        </footer>
      </form>
    </dialog>
  );
}
