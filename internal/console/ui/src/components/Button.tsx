import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { toastError } from "./toast";

export interface ButtonProps {
  children: ComponentChildren;
  /** While a returned promise is pending the button is busy. A failure becomes a toast. */
  onClick?: () => unknown;
  kind?: "primary" | "danger" | "quiet";
  small?: boolean;
  submit?: boolean;
  disabled?: boolean;
  busy?: boolean;
  /** The accessible name, where the text alone does not tell buttons apart. */
  label?: string;
  title?: string;
}

export function Button({ children, onClick, kind, small, submit, disabled, busy, label, title }: ButtonProps) {
  const [pending, setPending] = useState(false);
  async function click(event: Event) {
    // A busy button is not disabled, so that it keeps the focus.
    if (pending || busy) return event.preventDefault();
    try {
      const work = onClick?.();
      if (work instanceof Promise) {
        setPending(true);
        await work;
      }
    } catch (error) {
      toastError(error);
    }
    setPending(false);
  }
  return (
    <button
      type={submit ? "submit" : "button"}
      class={`button ${kind ?? ""} ${small ? "small" : ""}`}
      disabled={disabled}
      aria-busy={pending || busy}
      aria-label={label}
      title={title}
      onClick={click}
    >
      {children}
    </button>
  );
}
