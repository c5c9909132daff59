import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { signIn } from "../api/session";
import { Button } from "../components/Button";
import { TextField } from "../components/fields";
import { ErrorState, Notice } from "../components/states";

/** again is the user whose sign-in has run out. */
export function SignIn({ again }: { again: string | null }) {
  const [user, setUser] = useState(again ?? "");
  const [password, setPassword] = useState("");
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<Error>();
  const form = useRef<HTMLFormElement>(null);

  useLayoutEffect(() => {
    // An open dialog would leave this form inert.
    for (const dialog of document.querySelectorAll("dialog")) dialog.dispatchEvent(new Event("cancel"));
    form.current?.querySelector("input")?.focus();
  }, []);

  async function submit(event: Event) {
    event.preventDefault();
    setBusy(true);
    await signIn({ user, password }).catch(setError);
    setBusy(false);
  }

  return (
    <main class="sign-in">
      <form ref={form} class="card stack" onSubmit={submit}>
        <div class="brand">
          <img src="icon.svg" alt="" />
          <h1>Sign in to millrace</h1>
        </div>
        {again && <Notice>You have been signed out. Sign in again to go on where you were.</Notice>}
        <TextField label="User" required autocomplete="username" value={user} onChange={setUser} />
        <TextField
          label="Password"
          type="password"
          required
          autocomplete="current-password"
          value={password}
          onChange={setPassword}
        />
        {error && <ErrorState error={error} />}
        <Button submit kind="primary" busy={busy}>
          Sign in
        </Button>
        <small>
          <code>millrace dev</code> prints a link that signs you in.
        </small>
      </form>
    </main>
  );
}
