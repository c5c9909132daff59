import "./deadletters.css";
import { useEffect, useState } from "preact/hooks";
import { functionHref, navigate } from "../app/router";
import { Button } from "../components/Button";
import { TextField } from "../components/fields";
import { Badge, Empty, Loaded } from "../components/states";
import { Table } from "../components/Table";
import type { TabProps } from "../function/tabs";
import { count, dateTime, plural } from "../lib/format";
import { usePoll } from "../lib/usePoll";
import { LetterPanel } from "./LetterPanel";
import { type Group, type Letter, LetterActions, listGroups, listLetters, messageOf } from "./letters";

const groupsShown = 10;
const lettersShown = 50;
/** Grouping reads every letter, so with more than this it is done only on request. */
const mostFollowed = 2000;

type Choice = Partial<Record<"key" | "error" | "letter", string>>;

export function DeadLettersTab({ name, fn, query }: TabProps) {
  const [key, error, letter] = ["key", "error", "letter"].map((field) => query.get(field) || undefined);
  const to = (choice: Choice) => functionHref(name, "dead-letters", { key, error, ...choice });
  const [wanted, setWanted] = useState(key ?? "");

  const listing = usePoll(
    (signal) => Promise.all([listGroups(name, { key }, signal), listLetters(name, { key, error, limit: lettersShown }, signal)]),
    [key, error],
  );
  const waiting = fn.dead_letters ?? 0;
  useEffect(() => void (listing.data && listing.reload()), [Math.min(waiting, mostFollowed)]);

  function find(event: Event) {
    event.preventDefault();
    navigate(to({ key: wanted || undefined, error: undefined }));
  }

  const groupTable = (groups: Group[]) => (
    <Table
      label="Errors"
      rows={groups.slice(0, groupsShown)}
      rowKey={(group) => group.group}
      selected={(group) => group.group === error}
      columns={[
        {
          title: "Error",
          class: "mono clipped",
          cell: (group) => (
            <a href={to({ error: group.group })} title={group.error}>
              {messageOf(group)}
            </a>
          ),
        },
        { title: "Line", class: "number tight", cell: (group) => group.line },
        { title: "Letters", class: "number tight", cell: (group) => count(group.count) },
        { title: "Last", class: "tight muted", cell: (group) => dateTime(group.last) },
      ]}
    />
  );

  const letterTable = (letters: Letter[], opened: string) => (
    <Table
      label="Dead letters"
      rows={letters}
      rowKey={(row) => row.letter}
      selected={(row) => row.letter === opened}
      columns={[
        { title: "Key", class: "mono clipped", cell: (row) => <a href={to({ letter: row.letter })}>{row.id}</a> },
        { title: "Event", class: "tight", cell: (row) => (row.superseded ? <Badge tone="warn">superseded</Badge> : row.event) },
        { title: "Failed at", class: "tight muted", cell: (row) => dateTime(row.time) },
      ]}
    />
  );

  function page([groups, letters]: [Group[], Letter[]]) {
    const total = groups.reduce((sum, group) => sum + (!error || group.group === error ? group.count : 0), 0);
    const narrowed = Boolean(key || error);
    const opened = letters.find((row) => row.letter === letter) ?? letters[0];
    if (!opened && !narrowed) {
      return (
        <Empty title="No dead letters">
          <p>An event whose handler throws or times out is kept here, with its document, until you retry or drop it.</p>
        </Empty>
      );
    }
    return (
      <>
        <div class="row">
          <form onSubmit={find}>
            <TextField label="Key" hideLabel type="search" placeholder="Exact key" mono value={wanted} onChange={setWanted} />
          </form>
          <span class="grow muted">
            {plural(total, "dead letter")}
            {total > letters.length && `, of which ${count(letters.length)} are listed`}
            {groups.length > groupsShown && `; ${count(groups.length)} kinds of error`}
          </span>
          {narrowed && (
            <a class="button" href={to({ key: undefined, error: undefined })} onClick={() => setWanted("")}>
              Show all
            </a>
          )}
          <Button onClick={listing.reload}>Refresh</Button>
          {opened && (
            <LetterActions
              fn={fn}
              selector={narrowed ? { key, error } : { all: true }}
              total={total}
              suffix={narrowed ? " these" : " all"}
              onDone={listing.reload}
            />
          )}
        </div>
        {opened ? (
          <div class="dead-letters">
            <div class="stack">
              {groupTable(groups)}
              {letterTable(letters, opened.letter)}
            </div>
            <LetterPanel key={opened.letter} fn={fn} letter={opened} onDone={listing.reload} />
          </div>
        ) : (
          <Empty title="No dead letter matches" />
        )}
      </>
    );
  }

  return <Loaded poll={listing}>{page}</Loaded>;
}
