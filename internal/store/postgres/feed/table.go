package feed

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"millrace/internal/store"
	"millrace/internal/store/postgres/pgsql"
	"millrace/schema"
)

// table is what the catalog says of a source. Its Keyspace aside, it is zero if there is no such table.
type table struct {
	Keyspace schema.Keyspace `json:"-"`
	OID      uint32
	// Database names the cluster, its timeline and the database.
	Database string
	// Key has the key's columns, and Collations a COLLATE clause, or "", for each.
	Key, Collations []string
	// Root is the partitioned table that this one is a part of.
	Root        string
	Partitioned bool
	// Unlogged and Unidentified are the tables, this one or its partitions, that are so.
	Unlogged, Unidentified []string
	// Readable means that the role sees every row.
	Readable bool
	// Published means that the publication has every change to every row and column.
	Published bool
}

// tablesQuery reads only the catalog, so no lock on a table holds it up.
const tablesQuery = `SELECT json_agg(json_build_object('OID', c.oid::int8, 'Partitioned', c.relkind = 'p',
	'Database', concat_ws('/', (SELECT system_identifier FROM pg_control_system()), left(pg_walfile_name(pg_current_wal_lsn()), 8),
		(SELECT oid FROM pg_database WHERE datname = current_database())),
	'Key', key.names, 'Collations', key.collations, 'Root', CASE WHEN c.relispartition THEN pg_partition_root(c.oid)::text END,
	'Unlogged', tree.unlogged, 'Unidentified', tree.unidentified,
	'Readable', has_table_privilege(c.oid, 'SELECT') AND NOT row_security_active(c.oid),
	'Published', EXISTS (SELECT FROM pg_publication p WHERE pubname = $2::text AND pubinsert AND pubupdate AND pubdelete
		AND (pubviaroot OR c.relkind = 'r') AND (puballtables
			OR EXISTS (SELECT FROM pg_publication_namespace WHERE pnpubid = p.oid AND pnnspid = c.relnamespace)
			OR EXISTS (SELECT FROM pg_publication_rel WHERE prpubid = p.oid AND prrelid = c.oid AND prqual IS NULL AND prattrs IS NULL)))
	) ORDER BY wanted.place)
FROM json_array_elements($1::json) WITH ORDINALITY wanted(keyspace, place)
LEFT JOIN pg_namespace n ON nspname = (keyspace->>'scope')::name
LEFT JOIN pg_class c ON relnamespace = n.oid AND relname = (keyspace->>'collection')::name AND relkind IN ('r', 'p')
LEFT JOIN LATERAL (
	SELECT json_agg(attname ORDER BY part.place) AS names,
		json_agg(CASE WHEN attcollation = 0 THEN '' ELSE 'COLLATE ' || attcollation::regcollation END ORDER BY part.place) AS collations
	FROM (SELECT * FROM pg_index WHERE indrelid = c.oid AND (indisprimary OR indisreplident) ORDER BY indisprimary DESC LIMIT 1) i,
		unnest(indkey::int2[]) WITH ORDINALITY part(number, place), pg_attribute
	WHERE attrelid = c.oid AND attnum = number AND part.place <= indnkeyatts) key ON true
LEFT JOIN LATERAL (
	WITH RECURSIVE member(oid) AS (SELECT c.oid UNION ALL
		SELECT inhrelid FROM member JOIN pg_inherits ON inhparent = member.oid WHERE c.relkind = 'p')
	SELECT json_agg(name ORDER BY name) FILTER (WHERE relpersistence <> 'p') AS unlogged,
		json_agg(name ORDER BY name) FILTER (WHERE relreplident <> 'f' AND NOT EXISTS (
			SELECT FROM (SELECT * FROM pg_index WHERE indrelid = m.oid AND (indisprimary OR indisreplident) ORDER BY indisprimary DESC LIMIT 1) i
			WHERE indimmediate AND (relreplident = 'd' AND indisprimary OR relreplident = 'i' AND indisreplident))) AS unidentified
	FROM member JOIN pg_class m USING (oid), format('%s.%I', relnamespace::regnamespace, relname) name) tree ON true`

// describe returns a table for each keyspace.
func describe(ctx context.Context, conn *pgconn.PgConn, publication string, keyspaces ...schema.Keyspace) (tables []table, err error) {
	if len(keyspaces) == 0 {
		return nil, nil
	}
	err = pgsql.Ask(ctx, conn, &tables, tablesQuery, keyspaces, publication)
	for i := range tables {
		tables[i].Keyspace = keyspaces[i]
	}
	return tables, err
}

func (t *table) name() string { return pgsql.Quoted(t.Keyspace.Scope, t.Keyspace.Collection) }

// only leaves out the tables that inherit from this one, as its changes do.
func (t *table) only() string {
	if t.Partitioned {
		return t.name()
	}
	return "ONLY " + t.name()
}

// identity changes with whatever gives positions or keys another meaning.
func (t *table) identity() string { return fmt.Sprintf("%s/%d/%q", t.Database, t.OID, t.Key) }

// refusal says why the table cannot be followed. To publish such a table could make the application's own writes fail.
func (t *table) refusal() error {
	switch {
	case t.Keyspace.HasWildcard():
		return unusable(t.Keyspace, "on PostgreSQL a source is one table, with no wildcard: deploy a function for each")
	case t.OID == 0:
		return fmt.Errorf("%w: there is no table %s", store.ErrNoCollection, t.Keyspace)
	case t.Root != "":
		return unusable(t.Keyspace, "it is a partition: use %s", t.Root)
	case len(t.Key) == 0:
		return unusable(t.Keyspace, "it has no primary key; add one: ALTER TABLE %s ADD PRIMARY KEY (...);", t.name())
	case len(t.Unlogged) > 0:
		return unusable(t.Keyspace, "its changes do not reach the WAL; run: %s", alterEach(t.Unlogged, "SET LOGGED"))
	case len(t.Unidentified) > 0:
		return unusable(t.Keyspace, "its replica identity does not give the key of a changed row; run: %s (or DEFAULT, if the primary key is not deferrable)",
			alterEach(t.Unidentified, "REPLICA IDENTITY FULL"))
	}
	return nil
}

func unusable(keyspace schema.Keyspace, format string, arguments ...any) error {
	return fmt.Errorf("%s %w: %s", keyspace, store.ErrUnusable, fmt.Sprintf(format, arguments...))
}

func alterEach(tables []string, action string) string {
	return "ALTER TABLE " + strings.Join(tables, " "+action+"; ALTER TABLE ") + " " + action + ";"
}
