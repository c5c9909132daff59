package postgres

import (
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"millrace/internal/store"
)

// sqlState returns the code of a server's error, and "" for any other.
func sqlState(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}

func inState(err error, codesOrClasses ...string) bool {
	code := sqlState(err)
	return len(code) == 5 && (slices.Contains(codesOrClasses, code) || slices.Contains(codesOrClasses, code[:2]))
}

// isOutage reports whether the server would refuse any write: it is full, stopping, failing or a standby.
func isOutage(err error) bool {
	return inState(err, "08", "53100", "53300", "57P01", "57P02", "57P03", "58", "25006")
}

// libcouchbase's names for what a table refuses.
const (
	invalidArgument = "LCB_ERR_INVALID_ARGUMENT"
	unsupported     = "LCB_ERR_UNSUPPORTED_OPERATION"
)

func refusal(name, format string, arguments ...any) error {
	return &store.Refusal{Name: name, Reason: fmt.Sprintf(format, arguments...)}
}
