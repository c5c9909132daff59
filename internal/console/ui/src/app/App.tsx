import "./app.css";
import { signedOut } from "../api/client";
import { readSession, signIn, useSession } from "../api/session";
import { Confirmation } from "../components/confirm";
import { ErrorState } from "../components/states";
import { Toasts } from "../components/toast";
import { useStore } from "../lib/store";
import { usePoll } from "../lib/usePoll";
import { Layout } from "./Layout";
import { navigate, useRoute } from "./router";
import { SignIn } from "./SignIn";

export function App() {
  const { user } = useSession();
  const locked = useStore(signedOut);
  const { parts, query } = useRoute();
  const token = (parts[0] === "sign-in" && query.get("token")) || undefined;

  // A link's token leaves the address bar once it is tried. One that has run out may still find a cookie.
  const start = usePoll(
    () =>
      token
        ? signIn({ token })
            .catch(readSession)
            .finally(() => navigate("#/", { replace: true }))
        : readSession(),
    [token],
  );

  return (
    <>
      {user !== null && <Layout key={user} hidden={locked} />}
      {locked && <SignIn again={user} />}
      {start.error && user === null && !locked && (
        <main>
          <ErrorState error={start.error} retry={start.reload} />
        </main>
      )}
      <Confirmation />
      <Toasts />
    </>
  );
}
