package postgres

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"millrace/internal/script/jsonscan"
	"millrace/internal/store"
	"millrace/internal/store/couchbase"
	"millrace/schema"
)

type verb uint8

// A transaction's statements run in this order, in which a unique value is freed before it is taken.
const (
	keepRow verb = iota
	deleteRow
	updateRow
	insertRow
	upsertRow
)

// shape is what changes must have in common to share a statement.
type shape struct {
	verb verb
	// columns has a byte for each column, which is not zero if it is set. The key's are zero.
	columns string
}

func compareShapes(a, b shape) int {
	return cmp.Or(cmp.Compare(a.verb, b.verb), cmp.Compare(a.columns, b.columns))
}

// rowChange is what a write comes to.
type rowChange struct {
	shape
	// values has a place for each column.
	values [][]byte
}

// decide returns the change for a write whose row, if there is one, is locked and in q.result.
func (r *round) decide(q *request) (change rowChange, err error) {
	row, body, base := q.result.Body, q.Body, q.Base
	switch {
	case row == nil && !creates(&q.Write):
		return change, store.ErrNotFound
	case row != nil && (q.Op == store.Insert || q.MustCreate || q.CAS != 0 && q.CAS != q.result.CAS):
		return change, store.ErrConflict
	case q.Op == store.Delete:
		return rowChange{shape: shape{verb: deleteRow}}, nil
	case q.Op == store.Mutate:
		base = row
		body, err = edited(row, &q.Write)
	case q.Op.Counts():
		base = counterOf(row)
		body, err = edited(base, &q.Write)
	}
	if err != nil {
		return change, err
	} else if row == nil {
		return r.newRow(q, body)
	}
	return r.changedRow(q, row, base, body)
}

// edited applies a write's edits, or its count, by Couchbase's rules.
func edited(body []byte, w *store.Write) ([]byte, error) {
	edits := &store.Write{Op: w.Op, Key: []byte("row"), Edits: w.Edits, Count: w.Count}
	after, err := couchbase.ImitateWrite(&schema.Change{Body: body}, edits, 1, 1)
	if err != nil {
		return nil, err
	}
	return after.Body, nil
}

// counterOf returns a document with only a row's counter, unless that is NULL.
func counterOf(row []byte) []byte {
	for name, value := range jsonscan.Fields(jsonscan.Borrow(row)) {
		if name == store.CounterField && value != "null" {
			return fmt.Appendf(nil, "{%q:%s}", name, value)
		}
	}
	return []byte("{}")
}

// fields returns a document's JSON for each column, or "" where it has none, and its other fields.
func (r *round) fields(document []byte) (byColumn []string, strays map[string]string, isObject bool) {
	byColumn = make([]string, len(r.Columns))
	isObject = jsonscan.EachField(jsonscan.Borrow(document), func(name, value string) bool {
		if place := r.Place(name); place >= 0 {
			byColumn[place] = value
		} else if strays == nil {
			strays = map[string]string{name: value}
		} else {
			strays[name] = value
		}
		return true
	})
	return byColumn, strays, isObject
}

// wanted is fields for a body that is to be written. A field with no column
// passes only if the handler left it as it was, since its column has been dropped.
func (r *round) wanted(body []byte, baseStrays map[string]string) ([]string, error) {
	byColumn, strays, isObject := r.fields(body)
	if !isObject {
		return nil, refusal(invalidArgument, "a row of %s must be a JSON object with a field for each column", r.SQL)
	}
	for name, value := range strays {
		if !jsonscan.Equal(value, baseStrays[name]) {
			return nil, refusal(invalidArgument, "table %s has no column %q: add it, or leave the field out", r.SQL, name)
		}
	}
	return byColumn, nil
}

// newRow sets every column but those that are generated, or are left to their defaults.
func (r *round) newRow(q *request, body []byte) (rowChange, error) {
	fields, err := r.wanted(body, nil)
	if err != nil {
		return rowChange{}, err
	}
	return r.set(q, insertRow, fields, func(i int) bool {
		return !r.Columns[i].Generated && (fields[i] != "" || !r.Columns[i].HasDefault)
	})
}

// changedRow sets only the columns in which body differs from the row, and from base if there is one.
func (r *round) changedRow(q *request, row, base, body []byte) (rowChange, error) {
	present, _, _ := r.fields(row)
	given, strays, _ := r.fields(base)
	fields, err := r.wanted(body, strays)
	if err != nil {
		return rowChange{}, err
	}
	change, err := r.set(q, updateRow, fields, func(i int) bool {
		column := &r.Columns[i]
		kept := fields[i] == "" && (column.HasDefault || slices.Contains(q.Unknown, column.Name))
		if base == nil && (column.Generated || kept) || base != nil && jsonscan.Equal(fields[i], given[i]) {
			return false
		}
		return !jsonscan.Equal(cmp.Or(fields[i], "null"), present[i]) && (fields[i] != "" || !column.Generated)
	})
	if !slices.ContainsFunc([]byte(change.columns), func(set byte) bool { return set != 0 }) {
		change.verb = keepRow
	}
	return change, err
}

// set gives the chosen columns their fields' values. A key's field is only checked.
func (r *round) set(q *request, v verb, fields []string, chosen func(place int) bool) (change rowChange, err error) {
	columns, values := make([]byte, len(fields)), make([][]byte, len(fields))
	for i, field := range fields {
		if !chosen(i) {
			continue
		}
		if field != "" {
			if values[i], err = r.Columns[i].Text(field); err != nil {
				return change, refusal(invalidArgument, "%s", err)
			}
		}
		if part := slices.Index(r.Key, i); part < 0 {
			columns[i] = 1
		} else if values[i] != nil && !bytes.Equal(values[i], q.key[part]) {
			return change, refusal(invalidArgument, "field %q is %.100s, but the key is %.100q: make them agree, or leave the field out", r.Columns[i].Name, field, q.Key)
		}
	}
	return rowChange{shape{v, jsonscan.Borrow(columns)}, values}, nil
}

// canOverwrite reports whether a row that exists can be given these columns, whatever their values.
func (r *round) canOverwrite(s shape) bool {
	for i := range r.Columns {
		if s.columns[i] != 0 && r.Columns[i].AlwaysIdentity {
			return false
		}
	}
	return true
}
