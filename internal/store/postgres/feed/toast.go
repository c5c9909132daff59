package feed

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"millrace/internal/store/postgres/mapping"
	"millrace/schema"
)

// toastReader reads from the table the large values that an update's message leaves out.
type toastReader struct {
	*Database
	conn *pgconn.PgConn
	// arrived has the messages that follow the one being decoded.
	arrived iter.Seq[[]byte]
	// view is the decoder's. Only the rows of the transactions that it sees may be read ahead.
	view *view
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
func (t *toastReader) read(ctx context.Context, r *relation, row *tuple, xid uint32) (map[string][]byte, error) {
	result, err := t.presentRow(ctx, r, row, xid)
	if err != nil {
		return nil, err
	}
	present := map[string][]byte{}
	for i, field := range result.FieldDescriptions {
		if place := r.rows.Place(field.Name); len(result.Rows) > 0 && place >= 0 && r.rows.Columns[place].Type.OID == field.DataTypeOID {
			present[field.Name] = result.Rows[0][i]
		}
	}
	return present, nil
}
