package mapping

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"
	"github.com/jackc/pgx/v5/pgconn"

	"millrace/internal/script/jsonscan"
	"millrace/internal/store/postgres/pgsql"
)

// Why a table cannot be described.
var (
	ErrNoTable = errors.New("table does not exist")
	ErrNoKey   = errors.New("table has no primary key")
)

// Column is one field of a document.
type Column struct {
	Name string
	Type *Type
	// HasDefault includes identity columns, and a default of the column's domain.
	NotNull, HasDefault bool
	// Generated is computed from other columns. AlwaysIdentity can be inserted, but not updated.
	Generated, AlwaysIdentity bool
	// label is the name as JSON, with its colon.
	label string
}

func labelled(columns []Column) []Column {
	columns = slices.Clone(columns)
	for i := range columns {
		columns[i].label = string(jsonscan.AppendQuoted(nil, columns[i].Name)) + ":"
	}
	return columns
}

// Table maps rows that have a value for each of its columns, in order. It never changes.
type Table struct {
	// OID and SQL, the quoted name, are set by Describe.
	OID     uint32
	SQL     string
	Columns []Column
	// Key has the places in Columns of the key's parts.
	Key    []int
	byName map[string]int
}

// NewTable needs the Name and Type of each column. A query's result has no key.
func NewTable(columns []Column, key []string) (*Table, error) {
	t := &Table{Columns: labelled(columns), byName: make(map[string]int, len(columns))}
	for i, column := range columns {
		t.byName[column.Name] = i
	}
	for _, name := range key {
		i, ok := t.byName[name]
		if !ok {
			return nil, fmt.Errorf("the key's column %q is missing", name)
		}
		t.Key = append(t.Key, i)
	}
	return t, nil
}

const tableQuery = `SELECT json_build_object('OID', c.oid::int8,
	'Columns', (SELECT json_agg(json_build_object('Name', attname, 'OID', atttypid::int8, 'NotNull', attnotnull OR typnotnull,
			'HasDefault', atthasdef OR attidentity <> '' OR typdefault IS NOT NULL,
			'Generated', attgenerated <> '', 'AlwaysIdentity', attidentity = 'a') ORDER BY attnum)
		FROM pg_attribute JOIN pg_type t ON t.oid = atttypid WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped),
	'Key', (SELECT (SELECT json_agg(attname ORDER BY place) FROM unnest(indkey::int2[]) WITH ORDINALITY part(number, place)
			JOIN pg_attribute ON attrelid = c.oid AND attnum = number WHERE place <= indnkeyatts)
		FROM pg_index WHERE indrelid = c.oid AND (indisprimary OR indisreplident) ORDER BY indisprimary DESC LIMIT 1))
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE n.nspname = $1::text AND c.relname = $2::text AND c.relkind IN ('r', 'p')`

// Describe reads a table from the catalog. Its key is the primary key, or else the replica identity's index.
func Describe(ctx context.Context, conn *pgconn.PgConn, schema, name string) (*Table, error) {
	var found struct {
		OID     uint32
		Columns []catalogColumn
		Key     []string
	}
	sql := pgsql.Quoted(schema, name)
	switch err := pgsql.Ask(ctx, conn, &found, tableQuery, schema, name); {
	case err != nil:
		return nil, err
	case found.OID == 0:
		return nil, fmt.Errorf("%w: %s", ErrNoTable, sql)
	case found.Key == nil:
		return nil, fmt.Errorf("%w: add one with ALTER TABLE %s ADD PRIMARY KEY (...)", ErrNoKey, sql)
	}
	columns, err := new(Types).columns(ctx, conn, found.Columns)
	if err != nil {
		return nil, err
	}
	t, err := NewTable(columns, found.Key)
	if err == nil {
		t.OID, t.SQL = found.OID, sql
	}
	return t, err
}

// KeyNames returns the names of the key's columns.
func (t *Table) KeyNames() []string {
	names := make([]string, len(t.Key))
	for i, place := range t.Key {
		names[i] = t.Columns[place].Name
	}
	return names
}

// Stored returns the table without its generated columns, as the WAL has it.
func (t *Table) Stored() (*Table, error) {
	stored, err := NewTable(slices.DeleteFunc(slices.Clone(t.Columns), func(c Column) bool { return c.Generated }), t.KeyNames())
	if err == nil {
		stored.OID, stored.SQL = t.OID, t.SQL
	}
	return stored, err
}

// Place returns where a column is, or -1.
func (t *Table) Place(name string) int {
	if i, ok := t.byName[name]; ok {
		return i
	}
	return -1
}

// AppendDocument appends a row as a JSON object.
func (t *Table) AppendDocument(dst []byte, values [][]byte) []byte {
	return t.appendColumns(dst, values, true)
}

func (t *Table) appendColumns(dst []byte, values [][]byte, generated bool) []byte {
	dst = append(dst, '{')
	for i := range t.Columns {
		if column := &t.Columns[i]; generated || !column.Generated {
			dst = column.Type.AppendJSON(append(separate(dst, '{'), column.label...), values[i])
		}
	}
	return append(dst, '}')
}

// separate appends a comma, unless dst ends with the opener of a list.
func separate(dst []byte, opener byte) []byte {
	if dst[len(dst)-1] == opener {
		return dst
	}
	return append(dst, ',')
}

// CAS is the version of a document that has no generated columns. It is never zero.
func CAS(document []byte) uint64 { return max(xxhash.Sum64(document), 1) }

// Document returns a row as a new document, with the CAS that its event has.
func (t *Table) Document(values [][]byte) (document []byte, cas uint64) {
	size, generated := 2, false
	for i := range t.Columns {
		size += len(t.Columns[i].label) + len(values[i]) + len(`null,`)
		generated = generated || t.Columns[i].Generated
	}
	document = t.appendColumns(make([]byte, 0, size), values, false)
	if cas = CAS(document); generated {
		document = t.AppendDocument(document[:0], values)
	}
	return document, cas
}
