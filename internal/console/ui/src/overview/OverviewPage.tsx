import type { Route } from "../app/router";
import { Empty } from "../components/states";

export function OverviewPage({ route }: { route: Route }) {
  return <Empty title={route.parts.join("/")} />;
}
