import type { Definition } from "../api/definition";
import { Notice } from "../components/states";

export function Consequences({ kept, lost }: { kept: string; lost: string }) {
  return (
    <dl class="facts">
      <dt>
        <strong class="good-text">Kept</strong>
      </dt>
      <dd>{kept}</dd>
      <dt>
        <strong class="bad-text">Lost</strong>
      </dt>
      <dd>{lost}</dd>
    </dl>
  );
}

/** Warns that a function which can call curl will do so for each of some events. */
export function CurlWarning({ definition, forEach }: { definition: Definition; forEach: string }) {
  const urls = definition.depcfg.curl ?? [];
  if (urls.length === 0 || !definition.appcode.includes("curl")) return null;
  return (
    <Notice tone="warn">
      <strong>This function calls curl.</strong> It may call {urls.map(({ hostname }) => hostname).join(" and ")} for {forEach}. A
      call cannot be taken back.
    </Notice>
  );
}
