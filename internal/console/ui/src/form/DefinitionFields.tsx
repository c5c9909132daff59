import "./form.css";
import type { ComponentChildren } from "preact";
import type { Definition, Depcfg } from "../api/definition";
import { asMetadata, asSource, metadataOf, sourceOf } from "../api/keyspaces";
import { Choices, TextArea } from "../components/fields";
import { KeyspacePicker } from "../components/KeyspacePicker";
import { boundaries } from "../lifecycle/boundaryDialogs";
import { Bindings } from "./Bindings";

export interface FieldsProps {
  draft: Definition;
  edit: (change: Partial<Definition>) => void;
}

export function Section({ title, about, children }: { title: string; about: string; children: ComponentChildren }) {
  return (
    <section class="card form-section" aria-label={title}>
      <div>
        <h2>{title}</h2>
        <small>{about}</small>
      </div>
      <div class="stack">{children}</div>
    </section>
  );
}

export function Description({ draft: { settings }, edit }: FieldsProps) {
  return (
    <TextArea
      label="Description"
      value={String(settings.description ?? "")}
      onChange={(description) => edit({ settings: { ...settings, description } })}
    />
  );
}

/** With fixed, the function has a position, which fits no other keyspaces. */
export function KeyspaceSection({ draft: { depcfg, settings }, edit, fixed }: FieldsProps & { fixed?: boolean }) {
  const change = (part: Partial<Depcfg>) => edit({ depcfg: { ...depcfg, ...part } });
  return (
    <Section
      title="Keyspaces"
      about={fixed ? "To choose others, undeploy the function first." : "What the function listens to, and from when."}
    >
      <KeyspacePicker
        label="Source"
        hint="Each change to a document here runs the function."
        wildcards
        creatable
        disabled={fixed}
        value={sourceOf(depcfg)}
        onChange={(keyspace) => change(asSource(keyspace))}
      />
      <KeyspacePicker
        label="Metadata"
        hint="Timers are kept here. Functions can share it, but it cannot be the source."
        metadata
        creatable
        disabled={fixed}
        value={metadataOf(depcfg)}
        onChange={(keyspace) => change(asMetadata(keyspace))}
      />
      <Choices
        label="Feed boundary of a deploy"
        choices={boundaries}
        value={String(settings.dcp_stream_boundary)}
        onChange={(dcp_stream_boundary) => edit({ settings: { ...settings, dcp_stream_boundary } })}
      />
    </Section>
  );
}

export function BindingSection({ draft: { depcfg }, edit }: FieldsProps) {
  return (
    <Section title="Bindings" about="Global names through which the code reaches keyspaces, URLs and constants.">
      <Bindings depcfg={depcfg} onChange={(part) => edit({ depcfg: { ...depcfg, ...part } })} />
    </Section>
  );
}
