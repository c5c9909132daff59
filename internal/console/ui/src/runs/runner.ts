import { Store } from "../lib/store";
import {
  type Command,
  debugRun,
  type Effect,
  type Pause,
  type Reply,
  type Result,
  type Resume,
  type RunEvent,
  type RunRequest,
  sendCommand,
  tryRun,
} from "./api";

export interface Run {
  /** Tells one run from the next. */
  number: number;
  active?: "try" | "debug";
  session?: string;
  waiting?: boolean;
  event?: RunEvent;
  /** The last pause stays in view while a step is under way. */
  pause?: Pause;
  paused?: boolean;
  effects: Effect[];
  result?: Result;
  /** Why the run did not begin. */
  error?: Error;
}

/** Makes one run of a function at a time. Closing its request ends a run on the server. */
export class Runner extends Store<Run> {
  private running = new AbortController();
  private commands: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly name: string,
    /** Is given the lines to which the server has moved the breakpoints. */
    private readonly onBreakpoints: (lines: number[]) => void,
  ) {
    super({ number: 0, effects: [] });
  }

  try(request: RunRequest) {
    return this.begin("try", async (signal) => {
      const { event, effects, ...result } = await tryRun(this.name, request, signal);
      this.change({ event, effects, result });
    });
  }

  debug(request: RunRequest) {
    return this.begin("debug", async (signal) => {
      for await (const news of await debugRun(this.name, request, signal)) {
        const { session, waiting, event, effect, paused, result } = news;
        if (signal.aborted) return;
        if (session) this.change({ session });
        if (session) this.onBreakpoints(news.breakpoints ?? []);
        if (waiting || event) this.change({ waiting, event });
        if (effect) this.change({ effects: [...this.value.effects, effect] });
        if (paused) this.change({ pause: paused, paused: true });
        if (result) this.change({ result, session: undefined });
        if (news.last && !this.value.result) this.change({ result: { outcome: "aborted", error: news.error } });
      }
      if (!this.value.result) throw new Error("The connection to the debugger was lost.");
    });
  }

  stop() {
    this.running.abort();
    if (this.value.active) this.end({ result: this.value.result ?? { outcome: "aborted", error: "you stopped it" } });
  }

  resume(command: Resume) {
    const { pause } = this.value;
    return this.inTurn(() => {
      if (!this.isAt(pause)) return;
      this.change({ paused: false });
      return { command };
    });
  }

  interrupt() {
    return this.inTurn(() => (this.value.paused ? undefined : { command: "pause" }));
  }

  async setBreakpoints(breakpoints: number[]) {
    const reply = await this.inTurn(() => ({ command: "breakpoints", breakpoints }));
    return reply && (reply.breakpoints ?? []);
  }

  /** Gives nothing if the run has left the pause. */
  inspect(pause: Pause, command: Command) {
    return this.inTurn(() => (this.isAt(pause) ? command : undefined));
  }

  private isAt(pause?: Pause) {
    return this.value.paused && this.value.pause === pause;
  }

  /** Commands go one at a time, and each is chosen only once those before it have been answered. */
  private inTurn(choose: () => Command | undefined): Promise<Reply | undefined> {
    const sent = this.commands.then(() => {
      const { session } = this.value;
      const command = session && choose();
      return command ? sendCommand(this.name, session, command) : undefined;
    });
    this.commands = sent.catch(() => {});
    return sent;
  }

  private async begin(active: Run["active"], follow: (signal: AbortSignal) => Promise<void>) {
    this.running.abort();
    this.running = new AbortController();
    const { signal } = this.running;
    this.set({ number: this.value.number + 1, active, effects: [] });
    const error = await follow(signal).then(
      () => undefined,
      (failure: Error) => failure,
    );
    if (!signal.aborted) this.end({ error });
  }

  private end(last: Partial<Run>) {
    this.change({ ...last, active: undefined, session: undefined, waiting: false, pause: undefined, paused: false });
  }

  private change(part: Partial<Run>) {
    this.set({ ...this.value, ...part });
  }
}
