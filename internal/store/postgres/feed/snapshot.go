package feed

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"millrace/internal/store"
	"millrace/internal/store/postgres/mapping"
	"millrace/internal/store/postgres/pgsql"
	"millrace/schema"
)

// snapshot is a transaction that sees exactly the commits below seq.
type snapshot struct {
	table *table
	conn  *pgconn.PgConn
	seq   uint64
	rows  *mapping.Table
}

// Snapshot takes a temporary slot for a moment, and waits for the transactions that are writing.
func (s *source) Snapshot(ctx context.Context) (_ store.Snapshot, err error) {
	exporter, err := s.connect(ctx, replicationSettings)
	if err != nil {
		return nil, err
	}
	defer hangUp(exporter)
	// The server would not notice that a wait has been given up, and would keep the slot.
	defer context.AfterFunc(ctx, func() { _ = exporter.CancelRequest(context.WithoutCancel(ctx)) })()
	created, err := exporter.Exec(context.WithoutCancel(ctx), "CREATE_REPLICATION_SLOT "+pgsql.Quoted("millrace_copy_"+strings.ToLower(schema.NewID()))+" TEMPORARY LOGICAL pgoutput (SNAPSHOT 'export')").ReadAll()
	if err != nil {
		return nil, fmt.Errorf("take a snapshot of %s, which needs a spare replication slot: %w", s.table.Keyspace, err)
	}
	var high, low uint64
	point, name := string(created[0].Rows[0][1]), string(created[0].Rows[0][2])
	if _, err := fmt.Sscanf(point, "%X/%X", &high, &low); err != nil {
		return nil, err
	}
	// A sort would read the whole table again for each snapshot of a long copy.
	conn, err := s.connect(ctx, map[string]string{"enable_sort": "off", "jit": "off"})
	if err != nil {
		return nil, err
	}
	taken := &snapshot{table: &s.table, conn: conn, seq: high<<32 | low}
	if err = taken.begin(ctx, name); err == nil {
		err = s.awaitSeen(ctx, taken)
	}
	if err != nil {
		taken.Close()
		return nil, err
	}
	return taken, nil
}

// awaitSeen returns once queries see all that a snapshot does, which was made from the WAL.
func (s *source) awaitSeen(ctx context.Context, taken *snapshot) error {
	var its view
	err := pgsql.Ask(ctx, taken.conn, &its, viewQuery)
	if err == nil {
		_, err = s.awaitView(ctx, func(v *view) bool { return v.includes(&its) })
	}
	return err
}

// rewrittenQuery finds the tables that would look empty, because they were rewritten after the snapshot was taken.
const rewrittenQuery = `SELECT to_json(EXISTS (SELECT FROM pg_class WHERE relkind = 'r' AND relfilenode <> pg_relation_filenode(oid)
	AND (oid = $1::oid OR oid IN (SELECT relid FROM pg_partition_tree($1::oid)))))`

func (s *snapshot) begin(ctx context.Context, name string) error {
	err := exec(ctx, s.conn, fmt.Sprintf("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT '%s'; LOCK TABLE %s IN ACCESS SHARE MODE", name, s.table.only()))
	var rewritten bool
	if err == nil {
		err = pgsql.Ask(ctx, s.conn, &rewritten, rewrittenQuery, s.table.OID)
	}
	if err == nil {
		s.rows, err = mapping.Describe(ctx, s.conn, s.table.Keyspace.Scope, s.table.Keyspace.Collection)
	}
	if err != nil {
		return err
	}
	if rewritten || s.rows.OID != s.table.OID || fmt.Sprint(s.rows.KeyNames()) != fmt.Sprint(s.table.Key) {
		return store.ErrTablesChanged
	}
	s.rows, err = s.rows.Stored()
	return err
}

func (s *snapshot) Seq() uint64 { return s.seq }
func (s *snapshot) Close()      { hangUp(s.conn) }

// Order asks the server, which alone knows its types and collations.
func (s *snapshot) Order(ctx context.Context, keys [][]byte) (order []int, err error) {
	lists := make([][]string, len(keys))
	for i, key := range keys {
		values, err := s.rows.KeyValues(key)
		if err != nil {
			return nil, err
		}
		for _, value := range values {
			lists[i] = append(lists[i], string(value))
		}
	}
	var by string
	for i, place := range s.rows.Key {
		by += fmt.Sprintf("(key->>%d)::%s %s, ", i, s.rows.Columns[place].Type.SQL, s.table.Collations[i])
	}
	err = pgsql.Ask(ctx, s.conn, &order, "SELECT json_agg(place - 1 ORDER BY "+by+"place) FROM json_array_elements($1::json) WITH ORDINALITY keys(key, place)", lists)
	return order, err
}

func (s *snapshot) Copy(ctx context.Context, after, upTo schema.CopyMark, visit func(*schema.Change)) error {
	names := make([]string, len(s.rows.Columns))
	for i, column := range s.rows.Columns {
		names[i] = column.Name
	}
	sql := "SELECT " + list(names) + " FROM " + s.table.only() + " WHERE true"
	var bounds [][]byte
	for i, mark := range []schema.CopyMark{after, upTo} {
		if key, bounded := mark.Key(); bounded {
			values, err := s.rows.KeyValues(key)
			if err != nil {
				return err
			}
			sql += " AND " + s.rows.CompareKey([]string{">", "<="}[i], len(bounds)+1)
			bounds = append(bounds, values...)
		}
	}
	result := s.conn.ExecParams(ctx, sql+" ORDER BY "+list(s.table.Key), bounds, nil, nil, nil)
	change := schema.Change{Collection: &schema.Collection{Keyspace: s.table.Keyspace, ID: s.table.OID}, Revision: inserted, JSON: true, Copied: true}
	var bytes arena
	for size := 0; result.NextRow(); size = 2 * len(change.Body) {
		change.Key = bytes.keep(s.rows.AppendKey(bytes.room(size), result.Values()))
		change.Body = bytes.keep(s.rows.AppendDocument(bytes.room(size), result.Values()))
		change.CAS, change.Partition = mapping.CAS(change.Body), partitionOf(change.Key)
		visit(&change)
	}
	_, err := result.Close()
	return errors.Join(context.Cause(ctx), err)
}

func list(names []string) string {
	all := make([]string, len(names))
	for i, name := range names {
		all[i] = pgsql.Quoted(name)
	}
	return strings.Join(all, ", ")
}
