// Package pgsql has what every part of the PostgreSQL store needs to ask the server something.
package pgsql

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// Quoted returns a name, of one part or several, as SQL.
func Quoted(parts ...string) string { return pgx.Identifier(parts).Sanitize() }

// State returns the code of a server's error, and "" for any other.
func State(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}

// InState reports whether err is a server's, with one of these codes or in one of these classes.
func InState(err error, codesOrClasses ...string) bool {
	code := State(err)
	return len(code) == 5 && (slices.Contains(codesOrClasses, code) || slices.Contains(codesOrClasses, code[:2]))
}

// Ask decodes the one JSON value that a query returns. Without one, it leaves into as it is.
// Its arguments are JSON too, unless they are strings.
func Ask(ctx context.Context, conn *pgconn.PgConn, into any, sql string, arguments ...any) (err error) {
	values := make([][]byte, len(arguments))
	for i, argument := range arguments {
		if text, ok := argument.(string); ok {
			values[i] = append([]byte{}, text...)
		} else if values[i], err = json.Marshal(argument); err != nil {
			return err
		}
	}
	result := conn.ExecParams(ctx, sql, values, nil, nil, nil).Read()
	if result.Err != nil || len(result.Rows) == 0 || result.Rows[0][0] == nil {
		return result.Err
	}
	return json.Unmarshal(result.Rows[0][0], into)
}
