package feed

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"millrace/internal/store"
	"millrace/internal/store/postgres/pgsql"
	"millrace/internal/tasks"
	"millrace/schema"
)

// publishPatience is the longest that one attempt to publish a table holds up the application's writes.
const publishPatience = "250ms"

// server is what the database says of itself, the slot and the publication.
type server struct {
	WALLevel, Role string
	Version        int
	// End is how far the WAL is flushed.
	End         uint64
	Publication bool
	// Members are the publication's tables.
	Members map[uint32]string
	Slot    *struct {
		Start uint64
		// Fit means that it is pgoutput's, in this database.
		Fit, Lost bool
	}
}

const serverQuery = `SELECT json_build_object('WALLevel', current_setting('wal_level'), 'Role', quote_ident(current_user),
	'Version', current_setting('server_version_num')::int, 'End', pg_current_wal_flush_lsn() - '0/0',
	'Publication', EXISTS (SELECT FROM pg_publication WHERE pubname = $2::text),
	'Members', (SELECT json_object_agg(prrelid::int8, prrelid::regclass::text)
		FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid WHERE pubname = $2::text),
	'Slot', (SELECT json_build_object('Start', confirmed_flush_lsn - '0/0', 'Lost', wal_status = 'lost',
		'Fit', plugin = 'pgoutput' AND database = current_database()) FROM pg_replication_slots WHERE slot_name = $1::text))`

// keeper is one turn at keeping a journal. Its session holds the lock that gives the turn.
type keeper struct {
	*journal
	conn   *pgconn.PgConn
	reader store.JournalReader
}

// KeepJournal implements store.Journaled.
func (d *Database) KeepJournal(ctx context.Context, reader store.JournalReader) (store.Journal, error) {
	conn, err := d.connect(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer hangUp(conn)
	var database string
	err = pgsql.Ask(ctx, conn, &database, "SELECT to_json(oid::text) FROM pg_database, pg_advisory_lock(hashtextextended($1, 0)) WHERE datname = current_database()",
		"millrace "+reader.Name())
	own := ownName(reader.Name(), database)
	k := &keeper{newJournal(d, cmp.Or(d.Slot, own), cmp.Or(d.Publication, own)), conn, reader}
	if err == nil {
		err = k.keep(ctx)
	}
	if err != nil && conn.IsClosed() {
		err = d.Unavailable(err)
	}
	return k.journal, err
}

// ownName is that of the slot and the publication that millrace makes. Slots are named across the whole cluster.
func ownName(reader, databaseOID string) string {
	return fmt.Sprintf("millrace_%.8x", sha256.Sum256([]byte(reader+"/"+databaseOID)))
}

func (k *keeper) look(ctx context.Context) (err error) {
	k.server = server{}
	if err := pgsql.Ask(ctx, k.conn, &k.server, serverQuery, k.slot, k.publication); err != nil || k.server.Version < 150000 {
		return err
	}
	k.tables, err = describe(ctx, k.conn, k.publication, k.wanted...)
	return err
}

func (k *keeper) keep(ctx context.Context) (err error) {
	if k.wanted, err = k.reader.Wanted(ctx); err != nil {
		return err
	}
	if err := k.look(ctx); err != nil {
		return err
	}
	if len(k.wanted) == 0 {
		return k.remove(ctx)
	}
	if err := k.checkServer(); err != nil {
		return fmt.Errorf("the database of %q %w: %w", k.wanted[0].Bucket, store.ErrUnusable, err)
	}
	for _, step := range []func(context.Context) error{k.keepPublication, k.keepSlot} {
		if err := step(ctx); pgsql.InState(err, noPrivilege, noFreeSlot) {
			return fmt.Errorf("the database of %q %w: %w: the role %s needs REPLICATION, CREATE on the database, and room under max_replication_slots",
				k.wanted[0].Bucket, store.ErrUnusable, err, k.server.Role)
		} else if err != nil {
			return err
		}
	}
	return k.look(ctx)
}

func (k *keeper) checkServer() error {
	switch slot := k.server.Slot; {
	case k.server.Version < 150000:
		return errors.New("it must be PostgreSQL 15 or later")
	case k.server.WALLevel != "logical":
		return errors.New("run ALTER SYSTEM SET wal_level = logical; and restart the server")
	case k.Publication != "" && !k.server.Publication:
		return fmt.Errorf("it has no such publication; run CREATE PUBLICATION %s WITH (publish_via_partition_root); and then create the slot", pgsql.Quoted(k.publication))
	case k.Slot != "" && (slot == nil || slot.Lost || !slot.Fit):
		return fmt.Errorf("the slot is missing, invalidated or not pgoutput's; drop any of that name, and run SELECT pg_create_logical_replication_slot('%s', 'pgoutput');", k.slot)
	case k.Slot != "" && k.Publication == "":
		return errors.New("a ready-made slot needs a ready-made publication, which must be older than it")
	}
	return nil
}

func (k *keeper) remove(ctx context.Context) error {
	if err := k.dropSlot(ctx); err != nil || k.Publication != "" || !k.server.Publication {
		return err
	}
	return exec(ctx, k.conn, "DROP PUBLICATION "+pgsql.Quoted(k.publication))
}

// dropSlot ends the slot's reader, if it has one. It leaves a ready-made slot alone.
func (k *keeper) dropSlot(ctx context.Context) error {
	if k.Slot != "" || k.server.Slot == nil {
		return nil
	}
	k.server.Slot = nil
	return tasks.Poll(ctx, func() (bool, error) {
		err := pgsql.Ask(ctx, k.conn, new(any), `SELECT to_json(pg_terminate_backend(active_pid, 1000)), pg_drop_replication_slot(slot_name)
			FROM pg_replication_slots WHERE slot_name = $1::text`, k.slot)
		if pgsql.InState(err, objectInUse) {
			return false, nil
		}
		return true, err
	})
}

// keepSlot waits for the transactions that are writing, if it must create the slot.
func (k *keeper) keepSlot(ctx context.Context) error {
	if slot := k.server.Slot; slot != nil && !slot.Lost {
		return nil
	}
	if err := k.dropSlot(ctx); err != nil || !slices.ContainsFunc(k.tables, func(t table) bool { return t.Published }) {
		return err
	}
	return pgsql.Ask(ctx, k.conn, new(any), "SELECT to_json(pg_create_logical_replication_slot($1, 'pgoutput'))", k.slot)
}

func (k *keeper) keepPublication(ctx context.Context) error {
	if k.Publication != "" {
		return nil
	}
	if !k.server.Publication {
		// A slot cannot be read from before its publication was made.
		if err := k.dropSlot(ctx); err != nil {
			return err
		}
		if err := exec(ctx, k.conn, "CREATE PUBLICATION "+pgsql.Quoted(k.publication)+" WITH (publish_via_partition_root)"); err != nil {
			return err
		}
	}
	for oid, name := range k.server.Members {
		if !slices.ContainsFunc(k.tables, func(t table) bool { return t.OID == oid && t.Published && t.refusal() == nil }) {
			if err := exec(ctx, k.conn, "ALTER PUBLICATION "+pgsql.Quoted(k.publication)+" DROP TABLE ONLY "+name); err != nil {
				return err
			}
		}
	}
	for i := range k.tables {
		if t := &k.tables[i]; !t.Published && t.refusal() == nil && slices.Index(k.wanted, t.Keyspace) == i {
			if err := k.publish(ctx, t); err != nil {
				return err
			}
		}
	}
	return nil
}

// publish notes a failure that is the table's own, so that the others carry on.
func (k *keeper) publish(ctx context.Context, t *table) error {
	if !t.Readable {
		k.refused[t.Keyspace] = unusable(t.Keyspace, "the role %s cannot read all its rows: it needs SELECT, and BYPASSRLS if the table has policies", k.server.Role)
		return nil
	}
	if err := k.reader.Missed(ctx, t.Keyspace, t.identity()); err != nil {
		return err
	}
	// The lock waits out the transactions that have written to the table, since their changes would not be published.
	err := exec(ctx, k.conn, fmt.Sprintf("SET LOCAL lock_timeout = '%s'; LOCK TABLE %s IN SHARE MODE; ALTER PUBLICATION %s ADD TABLE %s",
		publishPatience, t.only(), pgsql.Quoted(k.publication), t.only()))
	switch {
	case pgsql.InState(err, noPrivilege):
		k.refused[t.Keyspace] = unusable(t.Keyspace, "only its owner can publish it; run ALTER TABLE %s OWNER TO %s; or supply a ready-made publication", t.name(), k.server.Role)
	case pgsql.InState(err, lockNotAvailable):
		k.refused[t.Keyspace] = fmt.Errorf("%s can be published once the transactions that are writing to it have ended", t.Keyspace)
	default:
		t.Published = err == nil
		return err
	}
	return nil
}

func (j *journal) Start() uint64 {
	if j.server.Slot == nil {
		return 0
	}
	return j.server.Slot.Start
}

func (j *journal) Identity(keyspace schema.Keyspace) (string, error) {
	i := slices.Index(j.wanted, keyspace)
	if i < 0 {
		return "", fmt.Errorf("%s is not among the journal's tables", keyspace)
	}
	t := &j.tables[i]
	err := cmp.Or(t.refusal(), j.refused[keyspace])
	if err == nil && !t.Published {
		err = unusable(keyspace, "the publication must have its inserts, updates and deletes, with no filter or column list, and publish_via_partition_root for partitions; "+
			"run ALTER PUBLICATION %s ADD TABLE %s;", pgsql.Quoted(j.publication), t.name())
	}
	return t.identity(), err
}
