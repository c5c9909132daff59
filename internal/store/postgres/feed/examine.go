package feed

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"millrace/internal/store/postgres/pgsql"
	"millrace/schema"
)

// facts are what an examination asks of any server, whatever its version. Names are quoted for SQL.
type facts struct {
	Version                       int
	WALLevel, Role, Name, OID     string
	Standby, MayPublish           bool
	MaxSlots, MaxSenders, Senders int
	// KeepLimit is max_slot_wal_keep_size in bytes, and negative if there is none.
	KeepLimit    int64
	Slots        []slotFacts
	Publications []string
	// Owned are those of the tables in question that the role may publish.
	Owned []uint32
}

const factsQuery = `SELECT json_build_object('Version', current_setting('server_version_num')::int, 'WALLevel', current_setting('wal_level'),
	'Role', quote_ident(current_user), 'Name', quote_ident(datname), 'OID', d.oid::text,
	'Standby', pg_is_in_recovery(), 'MayPublish', has_database_privilege(d.oid, 'CREATE'),
	'MaxSlots', current_setting('max_replication_slots')::int, 'MaxSenders', current_setting('max_wal_senders')::int,
	'Senders', (SELECT count(*) FROM pg_stat_replication),
	'KeepLimit', coalesce(pg_size_bytes(current_setting('max_slot_wal_keep_size', true)), -1),
	'Slots', (SELECT json_agg(json_build_object('Name', slot_name, 'Here', database = datname, 'Active', active,
		'Lost', to_json(s)->>'wal_status' = 'lost',
		'Retained', CASE WHEN NOT pg_is_in_recovery() THEN pg_current_wal_insert_lsn() - restart_lsn END) ORDER BY slot_name) FROM pg_replication_slots s),
	'Publications', (SELECT json_agg(pubname) FROM pg_publication),
	'Owned', (SELECT json_agg(c.oid::int8) FROM json_array_elements($1::json) wanted
		JOIN pg_namespace n ON nspname = wanted->>'scope' JOIN pg_class c ON relnamespace = n.oid AND relname = wanted->>'collection'
		WHERE pg_has_role(relowner, 'USAGE')))
	FROM pg_database d WHERE datname = current_database()`

// examination is one look at whether a database can serve as a source.
type examination struct {
	*keeper
	facts
	// kept means that deployed functions depend on the slot.
	kept     bool
	findings schema.Findings
}

// Examine returns what stands in the way of following the sources. With none, it warns of what would.
// reader is the name of the journal's reader, or empty if no journal is being kept.
func (d *Database) Examine(ctx context.Context, sources []schema.Keyspace, reader string, pooled bool) (schema.Findings, error) {
	e := &examination{kept: reader != ""}
	err := d.Lend(ctx, func(conn *pgconn.PgConn) error {
		if err := pgsql.Ask(ctx, conn, &e.facts, factsQuery, append([]schema.Keyspace{}, sources...)); err != nil {
			return err
		}
		own := ownName(reader, e.OID)
		e.keeper = &keeper{journal: newJournal(d, cmp.Or(d.Slot, own), cmp.Or(d.Publication, own)), conn: conn}
		e.wanted = sources
		if e.checkSettings() {
			if err := e.look(ctx); err != nil {
				return err
			}
			e.checkReadyMade()
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	e.checkReplication(ctx, pooled)
	if e.Publication == "" && !e.MayPublish && !slices.Contains(e.Publications, e.publication) {
		e.lacks("the role may not create a publication", "GRANT CREATE ON DATABASE %s TO %s; or supply a ready-made publication", e.Name, e.Role)
	}
	for i := range e.tables {
		e.checkTable(&e.tables[i])
	}
	e.checkSlots()
	return e.findings, nil
}

func (e *examination) find(severity schema.Severity, cause, advice string, arguments ...any) {
	e.findings = append(e.findings, schema.Finding{Severity: severity, Cause: cause, Advice: fmt.Sprintf(advice, arguments...)})
}

// lacks notes something that only a source needs.
func (e *examination) lacks(cause, advice string, arguments ...any) {
	if len(e.wanted) == 0 {
		e.find(schema.Notice, "its tables could not be sources, as none is yet: "+cause, advice, arguments...)
	} else {
		e.find(schema.Failed, cause, advice, arguments...)
	}
}

// checkSettings reports whether the server can be asked about its tables.
func (e *examination) checkSettings() bool {
	switch {
	case e.Version < 150000:
		e.lacks(fmt.Sprint("the server is PostgreSQL ", e.Version/10000), "upgrade it to 15 or later")
		return false
	case e.Standby:
		e.lacks("the server is a standby", "connect to the primary")
		return false
	case e.WALLevel != "logical":
		e.lacks("wal_level is "+e.WALLevel, "ALTER SYSTEM SET wal_level = logical; and restart the server. A managed service has a switch, such as rds.logical_replication")
	}
	return true
}

// checkReadyMade leaves the rest of checkServer to checkSettings.
func (e *examination) checkReadyMade() {
	if err := e.checkServer(); err != nil && e.WALLevel == "logical" {
		e.lacks("the slot or publication in the config cannot be used", "%v", err)
	}
}

// checkReplication connects as the producer does, since managed services grant that in ways of their own.
func (e *examination) checkReplication(ctx context.Context, pooled bool) {
	const direct = "connect to the server itself; bindings can keep the pooler, as a connection of another name"
	if slot := e.ownSlot(); slot != nil && slot.Active {
		return
	}
	if e.Senders >= e.MaxSenders {
		e.lacks(fmt.Sprintf("no WAL sender is free: max_wal_senders is %d", e.MaxSenders), "ALTER SYSTEM SET max_wal_senders = %d; and restart the server", e.MaxSenders+10)
		return
	}
	conn, err := e.connect(ctx, replicationSettings)
	if err == nil {
		defer hangUp(conn)
		err = exec(ctx, conn, "IDENTIFY_SYSTEM")
	}
	switch {
	case pgsql.InState(err, noPrivilege):
		e.lacks("the role may not replicate", "ALTER ROLE %s REPLICATION; or on Amazon RDS: GRANT rds_replication TO %[1]s;", e.Role)
	case err != nil && pooled:
		e.lacks("the connection goes through a pooler that does not pass replication", direct)
	case err != nil:
		e.lacks("a replication connection fails: "+err.Error(), "see the server's log, and check pg_hba.conf")
	}
}

func (e *examination) checkTable(t *table) {
	switch refusal := t.refusal(); {
	case refusal != nil:
		e.find(schema.Failed, refusal.Error(), "")
	case !t.Readable:
		e.find(schema.Failed, "the role cannot read every row of "+t.Keyspace.String(),
			"GRANT SELECT ON %s TO %s; and if the table has policies: ALTER ROLE %[2]s BYPASSRLS;", t.name(), e.Role)
	case t.Published:
	case e.Publication != "":
		_, err := e.Identity(t.Keyspace)
		e.find(schema.Failed, err.Error(), "")
	case !slices.Contains(e.Owned, t.OID):
		e.find(schema.Failed, "only its owner can publish "+t.Keyspace.String(), "ALTER TABLE %s OWNER TO %s; or supply a ready-made publication", t.name(), e.Role)
	}
}
