package feed

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"millrace/internal/store/postgres/mapping"
	"millrace/internal/tasks"
	"millrace/schema"
)

// toastReader reads from the table the large values that an update's message leaves out.
type toastReader struct {
	*Database
	conn *pgconn.PgConn
	// visible is the last transaction that queries are known to see.
	visible uint32
}

func (t *toastReader) close() {
	if t.conn != nil {
		hangUp(t.conn)
	}
}

// fill completes a row, and adds to xattrs what it did. A value that cannot be had is left out, with its column.
func (t *toastReader) fill(ctx context.Context, r *relation, row *tuple, xid uint32, xattrs schema.Xattrs) (*mapping.Table, [][]byte, schema.Xattrs, error) {
	present, err := t.read(ctx, r, row, xid)
	if err != nil {
		return nil, nil, nil, fmt.Errorf("read the unchanged TOAST values of a row of %s: %w", r.Keyspace, err)
	}
	names := map[string][]string{}
	rows, values := r.rows, row.values
	var kept []mapping.Column
	var keptValues [][]byte
	for place, column := range rows.Columns {
		if slices.Contains(row.unchanged, place) {
			// A null is newer than the change for certain, and a write-back of it would erase a later value.
			if values[place] = present[column.Name]; values[place] == nil {
				names[schema.MissingXattr] = append(names[schema.MissingXattr], column.Name)
				continue
			}
			names[schema.RereadXattr] = append(names[schema.RereadXattr], column.Name)
		}
		kept, keptValues = append(kept, column), append(keptValues, values[place])
	}
	for _, xattr := range []string{schema.RereadXattr, schema.MissingXattr} {
		if len(names[xattr]) > 0 {
			list, _ := json.Marshal(names[xattr]) // Strings always encode.
			xattrs = xattrs.Append(xattr, list)
		}
	}
	if len(kept) < len(values) {
		rows, err = mapping.NewTable(kept, nil)
	}
	return rows, keptValues, xattrs, err
}

// read returns the row's present values by column, less those whose type has changed since.
func (t *toastReader) read(ctx context.Context, r *relation, row *tuple, xid uint32) (_ map[string][]byte, err error) {
	if t.conn == nil {
		if t.conn, err = t.connect(ctx, nil); err != nil {
			return nil, err
		}
	}
	// A commit is in the WAL before queries see it, for as long as a synchronous standby takes.
	err = tasks.Poll(ctx, func() (ended bool, err error) {
		if ended = t.visible == xid; !ended {
			err = ask(ctx, t.conn, &ended, `SELECT to_json(NOT EXISTS (SELECT FROM pg_locks WHERE transactionid = $1::xid AND mode = 'ExclusiveLock'))`, xid)
		}
		return ended, err
	})
	if err != nil {
		return nil, err
	}
	t.visible = xid
	var key [][]byte
	for _, place := range r.rows.Key {
		key = append(key, row.values[place])
	}
	// Every column is asked for, since some may have been dropped or renamed.
	result := t.conn.ExecParams(ctx, "SELECT * FROM "+r.only()+" WHERE "+r.rows.CompareKey("=", 1), key, nil, nil, nil).Read()
	present := map[string][]byte{}
	for i, field := range result.FieldDescriptions {
		if place := r.rows.Place(field.Name); len(result.Rows) > 0 && place >= 0 && r.rows.Columns[place].Type.OID == field.DataTypeOID {
			present[field.Name] = result.Rows[0][i]
		}
	}
	return present, result.Err
}
