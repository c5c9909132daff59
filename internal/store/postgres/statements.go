package postgres

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"millrace/internal/store/postgres/mapping"
	"millrace/internal/store/postgres/pgsql"
)

// placeColumn is the first column of selectRows: which request a row is for, from 1.
const placeColumn = "millrace_place"

// input is requests as a relation u, which has one array of text for each column.
// Nothing of a key or a body is ever part of a statement's text.
type input struct {
	// names and casts are each column's quoted name in the table, and its value in u. The key's come first.
	names, casts []string
	from, match  string
	arrays       [][]byte
}

// givenColumn is one for which each request of a group has a value, in text or nil.
type givenColumn struct {
	*mapping.Column
	value func(*request) []byte
}

// given returns the key's columns, and then those that a shape sets.
func (r *round) given(columns string) (all []givenColumn) {
	for part, place := range r.Key {
		all = append(all, givenColumn{&r.Columns[place], func(q *request) []byte { return q.key[part] }})
	}
	for place := range len(columns) {
		if columns[place] != 0 {
			all = append(all, givenColumn{&r.Columns[place], func(q *request) []byte { return q.change.values[place] }})
		}
	}
	return all
}

func (r *round) input(group []*request, columns string) (in input) {
	var columnsOfU, matches []string
	for i, column := range r.given(columns) {
		in.names, in.casts = append(in.names, pgsql.Quoted(column.Name)), append(in.casts, fmt.Sprintf("u.c%d::%s", i+1, column.Type.SQL))
		columnsOfU = append(columnsOfU, fmt.Sprintf("unnest($%d) AS c%[1]d", i+1))
		in.arrays = append(in.arrays, textArray(group, column.value))
		if i < len(r.Key) {
			// A domain over an enum has no operators of its own.
			matches = append(matches, fmt.Sprintf("t.%s::%s = %s", in.names[i], column.Type.SQL, in.casts[i]))
		}
	}
	// In a select list the arrays are read in step. In FROM, each would first be copied.
	in.from = fmt.Sprintf("(SELECT %s, generate_series(1, cardinality($1)) AS place) u", list(columnsOfU))
	in.match = strings.Join(matches, " AND ")
	return in
}

func list(items []string) string { return strings.Join(items, ", ") }

func (in *input) queue(statements *pgconn.Batch, sql string) {
	statements.ExecParams(sql, in.arrays, slices.Repeat([]uint32{pgtype.TextArrayOID}, len(in.arrays)), []int16{pgtype.BinaryFormatCode}, nil)
}

// textArray encodes a text[] in the binary format, which needs no escapes.
func textArray(group []*request, value func(*request) []byte) []byte {
	header := []uint32{1, 1, pgtype.TextOID, uint32(len(group)), 1} // Dimensions, nulls, type, length, first index.
	size := 4 * (len(header) + len(group))
	for _, q := range group {
		size += len(value(q))
	}
	array := make([]byte, 0, size)
	for _, number := range header {
		array = binary.BigEndian.AppendUint32(array, number)
	}
	for _, q := range group {
		if text := value(q); text == nil {
			array = binary.BigEndian.AppendUint32(array, math.MaxUint32)
		} else {
			array = append(binary.BigEndian.AppendUint32(array, uint32(len(text))), text...)
		}
	}
	return array
}

func (r *round) selectRows(statements *pgconn.Batch, group []*request, locking string) {
	if len(group) == 0 {
		// This describes the columns as well, and is quicker to plan.
		statements.ExecParams(fmt.Sprintf("SELECT 0 AS %s, t.* FROM %s t WHERE false", placeColumn, r.SQL), nil, nil, nil, nil)
		return
	}
	in := r.input(group, "")
	in.queue(statements, fmt.Sprintf("SELECT u.place AS %s, t.* FROM %s JOIN %s t ON %s%s", placeColumn, in.from, r.SQL, in.match, locking))
}

func (r *round) changeRows(statements *pgconn.Batch, s shape, group []*request) {
	in, parts := r.input(group, s.columns), len(r.Key)
	var assignments []string
	for i := parts; i < len(in.names); i++ {
		if s.verb == updateRow {
			assignments = append(assignments, in.names[i]+" = "+in.casts[i])
		} else {
			assignments = append(assignments, in.names[i]+" = excluded."+in.names[i])
		}
	}
	sql := fmt.Sprintf("INSERT INTO %s AS t (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM %s", r.SQL, list(in.names), list(in.casts), in.from)
	switch {
	case s.verb == deleteRow:
		sql = fmt.Sprintf("DELETE FROM %s t USING %s WHERE %s", r.SQL, in.from, in.match)
	case s.verb == updateRow:
		sql = fmt.Sprintf("UPDATE %s t SET %s FROM %s WHERE %s", r.SQL, list(assignments), in.from, in.match)
	case s.verb == upsertRow && assignments == nil:
		sql += fmt.Sprintf(" ON CONFLICT (%s) DO NOTHING", list(in.names))
	case s.verb == upsertRow:
		sql += fmt.Sprintf(" ON CONFLICT (%s) DO UPDATE SET %s", list(in.names[:parts]), list(assignments))
	}
	in.queue(statements, sql)
}
