import { useEffect, useRef } from "preact/hooks";
import { isSettled } from "../api/overview";
import { signOut, useCan, useSession } from "../api/session";
import { Button } from "../components/Button";
import { Empty, Notice } from "../components/states";
import { sentence } from "../lib/format";
import { usePoll, withoutPolls } from "../lib/usePoll";
import { refreshLive, useLive } from "../overview/live";
import { pages } from "./pages";
import { href, mayLeave, useRoute } from "./router";
import { ThemeSwitch } from "./ThemeSwitch";

export function Layout({ hidden }: { hidden: boolean }) {
  const { user, roles } = useSession();
  const can = useCan();
  const route = useRoute();
  const allowed = pages.filter((page) => can(page.needs));
  const page = allowed.find(({ path }) => path === route.parts[0]);
  const title = route.parts[1] || page?.title;

  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    document.title = title ? `${title} · millrace` : "millrace";
    // The link that led here may have gone, with the focus.
    if (document.activeElement === document.body) main.current?.focus();
    scrollTo(0, 0);
  }, [title]);

  return (
    <div class="layout" hidden={hidden}>
      <header class="top-bar">
        <a class="brand" href="#/">
          <img src="icon.svg" alt="" />
          millrace
        </a>
        <nav class="tabs" aria-label="Main">
          {allowed
            .filter(({ under }) => under === undefined)
            .map(({ path, title }) => (
              <a key={path} href={href([path])} aria-current={path === (page?.under ?? page?.path) ? "page" : undefined}>
                {title}
              </a>
            ))}
        </nav>
        <span class="muted" title={roles?.join("\n")}>
          {user}
        </span>
        <ThemeSwitch />
        <Button kind="quiet" onClick={async () => (await mayLeave()) && withoutPolls(signOut)}>
          Sign out
        </Button>
      </header>
      <main ref={main} class="stack" tabIndex={-1}>
        {!hidden && <Connection />}
        {page ? (
          <page.View route={route} />
        ) : (
          <Empty title="Nothing here">
            <p>
              There is no such page, or your role may not see it. <a href="#/">Go to the functions.</a>
            </p>
          </Empty>
        )}
      </main>
    </div>
  );
}

/** Keeps the overview fresh for every page, and says when it cannot. */
function Connection() {
  const changing = useLive()?.functions.some(({ state }) => !isSettled(state));
  const { error } = usePoll(refreshLive, [], changing ? 250 : 1000);
  return error ? (
    <Notice tone="bad">
      <div>{sentence(error.message)}</div>What you see may be out of date. Trying again…
    </Notice>
  ) : null;
}
