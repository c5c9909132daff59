package postgres

import (
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"millrace/internal/store"
	"millrace/internal/store/postgres/pgsql"
)

// isOutage reports whether the server would refuse any write: it is full, stopping, failing or a standby.
func isOutage(err error) bool {
	return pgsql.InState(err, "08", "53100", "53300", "57P01", "57P02", "57P03", "58030", "25006", "25P03") && !pgsql.InState(err, "08P01")
}

const (
	dataException   = "22"
	uniqueViolation = "23505"
)

// isContention reports whether a statement lost to others, or to the server's load, and may pass if it is repeated.
func isContention(err error) bool { return pgsql.InState(err, "40", "55P03", "57014", "53") }

// explain returns a server's error with its detail and its hint.
func explain(err error) string {
	refused, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return err.Error()
	}
	text := fmt.Sprintf("%s (SQLSTATE %s)", refused.Message, refused.Code)
	for _, more := range []string{refused.Detail, refused.Hint} {
		if more != "" {
			text += ". " + strings.TrimSuffix(more, ".")
		}
	}
	return text
}

func asRefusal(err error) error {
	name := "LCB_ERR_GENERIC"
	if pgsql.InState(err, dataException, "23", "428C9") {
		name = invalidArgument
	}
	return refusal(name, "%s", explain(err))
}

// libcouchbase's names for what a table refuses.
const (
	invalidArgument = "LCB_ERR_INVALID_ARGUMENT"
	unsupported     = "LCB_ERR_UNSUPPORTED_OPERATION"
)

func refusal(name, format string, arguments ...any) error {
	return &store.Refusal{Name: name, Reason: fmt.Sprintf(format, arguments...)}
}
