// Package mapping turns PostgreSQL's rows into JSON documents and keys, and back.
// Values come and go in the server's text format, in which nil is NULL.
package mapping

import (
	"context"
	"fmt"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"millrace/internal/store/postgres/pgsql"
)

// Settings must be in force wherever values are read or written. TimeZone is left
// as it is, since the application's defaults and triggers may depend on it.
var Settings = map[string]string{
	"client_encoding": "UTF8", "DateStyle": "ISO", "IntervalStyle": "iso_8601",
	"bytea_output": "hex", "extra_float_digits": "3", "array_nulls": "on",
}

type kind uint8

const (
	textKind kind = iota
	boolKind
	// exactKind is an integer or a numeric.
	exactKind
	floatKind
	jsonKind
	timestampKind
	instantKind
	arrayKind
	rangeKind
	multirangeKind
	compositeKind
)

var kindsByOID = map[uint32]kind{
	pgtype.BoolOID: boolKind,
	pgtype.Int2OID: exactKind, pgtype.Int4OID: exactKind, pgtype.Int8OID: exactKind, pgtype.OIDOID: exactKind, pgtype.NumericOID: exactKind,
	pgtype.Float4OID: floatKind, pgtype.Float8OID: floatKind,
	pgtype.JSONOID: jsonKind, pgtype.JSONBOID: jsonKind,
	pgtype.TimestampOID: timestampKind, pgtype.TimestamptzOID: instantKind,
}

// Type is how the values of one type are mapped. A domain is its base type.
type Type struct {
	OID uint32
	// SQL is the quoted name, with no length or precision: a cast to it cuts nothing off.
	SQL  string
	kind kind
	// element is an array's element, a range's bound or a multirange's range.
	element *Type
	// delimiter separates values of this type in an array.
	delimiter byte
	fields    []Column
}

// Types remembers the types of one database. It is safe for concurrent use.
type Types struct{ known sync.Map }

// Resolve returns a type for each OID. One that no longer exists is mapped as text.
func (ts *Types) Resolve(ctx context.Context, conn *pgconn.PgConn, oids []uint32) ([]*Type, error) {
	types := make([]*Type, len(oids))
	for i, oid := range oids {
		known, ok := ts.known.Load(oid)
		if !ok {
			loaded, err := ts.load(ctx, conn, oid)
			if err != nil {
				return nil, err
			}
			known, _ = ts.known.LoadOrStore(oid, loaded)
		}
		types[i] = known.(*Type)
	}
	return types, nil
}

const typeQuery = `SELECT json_build_object(
	'SQL', format('%s.%I', t.typnamespace::regnamespace, t.typname), 'Class', t.typtype, 'Delimiter', t.typdelim,
	'Inner', CASE t.typtype
		WHEN 'd' THEN t.typbasetype
		WHEN 'r' THEN (SELECT rngsubtype FROM pg_range WHERE rngtypid = t.oid)
		WHEN 'm' THEN (SELECT rngtypid FROM pg_range WHERE rngmultitypid = t.oid)
		ELSE CASE WHEN t.typoutput = 'array_out'::regproc THEN t.typelem END END::int8,
	'Fields', (SELECT json_agg(json_build_object('Name', attname, 'OID', atttypid::int8) ORDER BY attnum)
		FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped))
FROM pg_type t WHERE t.oid = $1`

func (ts *Types) load(ctx context.Context, conn *pgconn.PgConn, oid uint32) (*Type, error) {
	var found struct {
		SQL, Class, Delimiter string
		Inner                 uint32
		Fields                []catalogColumn
	}
	found.Delimiter = ","
	if err := pgsql.Ask(ctx, conn, &found, typeQuery, fmt.Sprint(oid)); err != nil {
		return nil, err
	}
	t := &Type{OID: oid, SQL: found.SQL, kind: kindsByOID[oid], delimiter: found.Delimiter[0]}
	if found.Class == "c" {
		var err error
		t.kind = compositeKind
		t.fields, err = ts.columns(ctx, conn, found.Fields)
		return t, err
	}
	if found.Inner == 0 {
		return t, nil
	}
	inner, err := ts.Resolve(ctx, conn, []uint32{found.Inner})
	if err != nil {
		return nil, err
	}
	switch t.element = inner[0]; found.Class {
	case "d":
		return inner[0], nil
	case "r":
		t.kind = rangeKind
	case "m":
		t.kind = multirangeKind
	default:
		t.kind = arrayKind
	}
	return t, nil
}

// catalogColumn is a column whose type is yet to be resolved.
type catalogColumn struct {
	Column
	OID uint32
}

func (ts *Types) columns(ctx context.Context, conn *pgconn.PgConn, found []catalogColumn) ([]Column, error) {
	columns := make([]Column, len(found))
	for i, column := range found {
		types, err := ts.Resolve(ctx, conn, []uint32{column.OID})
		if err != nil {
			return nil, err
		}
		columns[i] = column.Column
		columns[i].Type = types[0]
	}
	return labelled(columns), nil
}
