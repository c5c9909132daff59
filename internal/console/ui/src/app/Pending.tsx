import { Empty } from "../components/states";

export function Pending(_: object) {
  return <Empty title="Not built yet" />;
}
