import type { Definition } from "../api/definition";
import { Diff } from "../editor/Diff";

const configuration = ({ depcfg, settings }: Definition) => {
  const { deployment_status, processing_status, ...lasting } = settings;
  return JSON.stringify({ depcfg, settings: lasting }, null, 2);
};

export function DefinitionDiff({ before, after }: { before: Definition; after: Definition }) {
  const parts = [
    { label: "Code", language: "javascript" as const, before: before.appcode, after: after.appcode },
    {
      label: "Keyspaces, bindings and settings",
      language: "json" as const,
      before: configuration(before),
      after: configuration(after),
    },
  ].filter((part) => part.before !== part.after);
  if (parts.length === 0) return <p class="muted">There is no difference.</p>;
  return parts.map(({ label, ...texts }) => (
    <div key={label} class="field">
      <h3>{label}</h3>
      <Diff label={`Difference: ${label}`} {...texts} />
    </div>
  ));
}
