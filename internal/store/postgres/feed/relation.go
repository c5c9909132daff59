package feed

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"millrace/internal/store"
	"millrace/internal/store/postgres/mapping"
	"millrace/schema"
)

// relation is a table as the stream has it, which may be long behind the catalog.
type relation struct {
	*table
	sink       store.JournalSink
	from       uint64
	collection *schema.Collection
	// rows is nil if the table had another key.
	rows    *mapping.Table
	columns string
	// full is the table's own replica identity. The server goes by that alone, and
	// makes up nulls for the old rows of the partitions in partial, which have another.
	full    bool
	partial map[uint32]bool
	// ordinal and marker belong to the transaction seq. The ordinal does not depend on what else is published.
	seq, ordinal uint64
	marker       *mapping.Marker
	// rereads have been read for the next updates, in order. rereadLimit is how many to read next time.
	rereads     []reread
	rereadLimit int
}

// redefine takes the columns that the table's next changes have.
func (d *decoder) redefine(r *relation, full bool, in *input) error {
	// The message of a table with full identity does not say what its key is.
	if err := d.journal.lookAgain(d.ctx); err != nil {
		return err
	}
	if r.full = full; r.Partitioned {
		d.root = r
	}
	columns := make([]mapping.Column, in.uint16())
	oids, sameKey := make([]uint32, len(columns)), true
	for i := range columns {
		var inKey bool
		inKey, columns[i].Name, oids[i], _ = in.byte() != 0, in.text(), in.uint32(), in.uint32()
		sameKey = sameKey && (full || inKey == slices.Contains(r.Key, columns[i].Name))
	}
	var types []*mapping.Type
	err := d.journal.Lend(d.ctx, func(conn *pgconn.PgConn) (err error) {
		types, err = new(mapping.Types).Resolve(d.ctx, conn, oids)
		return err
	})
	if err != nil {
		return err
	}
	described := make([]string, len(columns))
	for i := range columns {
		columns[i].Type = types[i]
		described[i] = columns[i].Name + " " + strings.TrimPrefix(types[i].SQL, "pg_catalog.")
	}
	now := strings.Join(described, ", ")
	if r.columns != "" && r.columns != now {
		r.sink.Notice("its columns have changed to: " + now)
	}
	if r.columns, r.rows = now, nil; sameKey {
		r.rows, _ = mapping.NewTable(columns, r.Key) // A failure matters only if a change is needed.
	}
	return nil
}

func (r *relation) notePartition(oid uint32, name string, full bool) {
	if full {
		delete(r.partial, oid)
	} else if r.partial[oid] = true; r.full {
		r.sink.Notice("meta.before is left out until every partition logs its old rows; run: ALTER TABLE " + name + " REPLICA IDENTITY FULL;")
	}
}

// identifies reports whether a tuple has the whole of a key.
func (r *relation) identifies(t *tuple) bool {
	return r.rows != nil && len(t.values) == len(r.rows.Columns) &&
		!slices.ContainsFunc(r.rows.Key, func(place int) bool { return t.values[place] == nil })
}

func (r *relation) unreadable() error {
	return r.sink.Unreadable(r.seq, fmt.Errorf("a row of %s changed while its key or replica identity was not (%s)", r.Keyspace, strings.Join(r.Key, ", ")))
}
