import { get, request } from "../api/client";
import { functionPath } from "../api/functions";
import { Button } from "../components/Button";
import { confirm } from "../components/confirm";
import { Badge, Loaded, Notice, type Tone } from "../components/states";
import { dateTime, sentence } from "../lib/format";
import { usePoll } from "../lib/usePoll";
import type { ReplayCounts, ReplayRequest } from "./replay";
import { Tally } from "./Tally";

const tones = {
  running: "info",
  cancelling: "info",
  paused: "warn",
  done: "good",
  cancelled: "neutral",
  incomplete: "bad",
} satisfies Record<string, Tone>;

interface Replay extends ReplayRequest, ReplayCounts {
  requested: string;
  state: keyof typeof tones;
  percent: number;
  error?: string;
  warning?: string;
}

function extent({ catch_up, since, until, key_prefix, no_curl }: Replay): string {
  return [
    catch_up ? "A catch-up of all documents" : `From ${since ? dateTime(since) : "the start of the log"}`,
    until && `until ${dateTime(until)}`,
    key_prefix && `keys that start with ${key_prefix}`,
    no_curl && "without curl calls",
  ]
    .filter(Boolean)
    .join(", ");
}

/** How the function's last replay stands. */
export function Report({ name }: { name: string }) {
  const path = functionPath(name, "/replay");
  const report = usePoll((signal) => get<Replay>(path, { signal }), [path], 1000);

  async function cancel() {
    const body = "What has run is not undone. Each document that it has replayed still gets its latest version run last.";
    if (await confirm({ title: "Stop the replay?", body, action: "Stop replay", danger: true })) await request("DELETE", path);
    report.reload();
  }

  return (
    <Loaded poll={report}>
      {(replay) => {
        const underWay = replay.state === "running" || replay.state === "paused";
        return (
          <section class="card stack" aria-label="Last replay">
            <div class="row">
              <h2>Replay of {dateTime(replay.requested)}</h2>
              <span role="status">
                <Badge tone={tones[replay.state]}>{replay.state}</Badge>
              </span>
              <span class="muted grow">{extent(replay)}</span>
              {underWay && <Button onClick={cancel}>Stop</Button>}
            </div>
            {underWay && <progress aria-label="Replay progress" max={100} value={replay.percent} />}
            {replay.error && <Notice tone="bad">{sentence(replay.error)}</Notice>}
            {replay.warning && <Notice tone="warn">{sentence(replay.warning)}</Notice>}
            <Tally counts={replay} more={{ "Calls held back": replay.calls_held }} />
          </section>
        );
      }}
    </Loaded>
  );
}
