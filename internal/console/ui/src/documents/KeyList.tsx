import { useEffect, useState } from "preact/hooks";
import { Button } from "../components/Button";
import { Empty, Loaded } from "../components/states";
import { Table } from "../components/Table";
import { plural } from "../lib/format";
import { usePoll } from "../lib/usePoll";
import { documentHref, type ListedKey, listKeys, type Place } from "./documents";

const byNumbers = new Intl.Collator("en-US", { numeric: true });

/** A new value of changes reads the page again. */
export function KeyList({ keyspace, opened, changes }: { keyspace: string; opened?: Place; changes: number }) {
  const [cursors, setCursors] = useState<string[]>([]);
  const after = cursors.at(-1);
  const page = usePoll((signal) => listKeys(keyspace, after, signal), [after]);
  useEffect(() => void (page.data && page.reload()), [changes]);
  const next = page.data?.next;

  const table = (keys: ListedKey[]) => (
    <Table
      label="Documents"
      rows={keys.toSorted((a, b) => byNumbers.compare(a.key, b.key))}
      rowKey={(_, index) => index}
      selected={(row) => row.key === opened?.key && row.key_base64 === opened.key_base64}
      columns={[
        { title: "Key", class: "mono", cell: (row) => <a href={documentHref({ keyspace, ...row })}>{row.key}</a> },
        { title: "Body", class: "mono muted", cell: (row) => (row.json ? row.preview : `Not JSON: ${plural(row.size, "byte")}`) },
      ]}
    />
  );
  const nothing = (
    <Empty title={after || next ? "No documents on this page" : "No documents"}>
      <p>
        {next ? (
          "Only deleted ones were found so far. Go on to the next page."
        ) : (
          <>
            Add one here, or many with <code>millrace doc load</code>.
          </>
        )}
      </p>
    </Empty>
  );

  return (
    <div class="stack key-list">
      <Loaded poll={page}>{({ keys }) => (keys.length > 0 ? table(keys) : nothing)}</Loaded>
      <div class="row">
        <Button small disabled={!after} onClick={() => setCursors(cursors.slice(0, -1))}>
          Previous
        </Button>
        <Button small disabled={!next} onClick={() => next && setCursors([...cursors, next])}>
          Next
        </Button>
        <small class="grow">Page {cursors.length + 1}</small>
        <Button small onClick={page.reload}>
          Refresh
        </Button>
      </div>
    </div>
  );
}
