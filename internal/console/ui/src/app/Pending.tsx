import { Empty } from "../components/states";

export function Pending(_: Record<string, unknown>) {
  return <Empty title="Not built yet" />;
}
