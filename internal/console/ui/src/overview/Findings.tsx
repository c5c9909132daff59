import type { Finding } from "../api/overview";
import { functionHref } from "../app/router";
import { Notice } from "../components/states";
import { ranges, sentence } from "../lib/format";

const titles = { stalled: "Stalled", failed: "Failed", warning: "Warning" };

/** What is wrong, and what to do about it. With about, it links to that function. */
export function FindingNotice({ finding, about }: { finding: Finding; about?: string }) {
  const { severity, lanes, cause, advice } = finding;
  const mild = severity === "warning";
  return (
    <Notice tone={mild ? "warn" : "bad"} silent>
      <strong class={mild ? "warn-text" : "bad-text"}>{titles[severity]}</strong>{" "}
      {about && <a href={functionHref(about)}>{about}</a>}
      {lanes?.length ? ` (${lanes.length === 1 ? "lane" : "lanes"} ${ranges(lanes)})` : ""} <span class="muted">·</span>{" "}
      {sentence(cause)}
      {advice && <div class="muted">{sentence(advice)}</div>}
    </Notice>
  );
}
