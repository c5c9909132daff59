import { Fragment } from "preact";
import { get, post } from "../api/client";
import { useCan, useSession } from "../api/session";
import { Checkbox } from "../components/fields";
import { Loaded } from "../components/states";
import { toast, toastError } from "../components/toast";
import { Section } from "../form/DefinitionFields";
import { sentence } from "../lib/format";
import { usePoll } from "../lib/usePoll";
import { FindingNotice } from "../overview/Findings";
import { useLive } from "../overview/live";

export function ServerPage() {
  const can = useCan();
  const live = useLive();
  const session = useSession();

  return (
    <div class="stack narrow">
      <h1>Server</h1>
      {live?.findings?.map((finding) => (
        <FindingNotice key={finding.cause} finding={finding} />
      ))}
      {can("administer") && <DebuggerSwitch />}
      <Section title="Services" about="How many processes run each.">
        <dl class="facts">
          {Object.entries(live?.services ?? {}).map(([service, running]) => (
            <Fragment key={service}>
              <dt>{sentence(service)}</dt>
              <dd class={running ? "" : "bad-text"}>{running}</dd>
            </Fragment>
          ))}
        </dl>
      </Section>
      <Section title="About" about="Who you are here.">
        <dl class="facts">
          <dt>User</dt>
          <dd>{session.user}</dd>
          <dt>Roles</dt>
          <dd class="mono">{session.roles?.join(", ") || "None"}</dd>
          <dt>Console</dt>
          <dd>
            <a href="LICENSES.txt">Third-party licences</a>
          </dd>
        </dl>
      </Section>
    </div>
  );
}

function DebuggerSwitch() {
  const config = usePoll((signal) => get<{ enable_debugger?: boolean }>("/config", { signal }), []);

  async function change(enable_debugger: boolean) {
    await post("/config", { json: { enable_debugger } });
    toast(`The debugger is ${enable_debugger ? "enabled" : "disabled"}.`);
  }

  return (
    <Section title="Debugger" about="A function scope's own setting lies over this one.">
      <Loaded poll={config}>
        {({ enable_debugger }) => (
          <Checkbox
            label="Enable the debugger"
            hint="Those who may edit a function can then step through a copy of it, with side effects held back. Under millrace dev it is always on."
            value={!!enable_debugger}
            onChange={(on) => change(on).catch(toastError).finally(config.reload)}
          />
        )}
      </Loaded>
    </Section>
  );
}
