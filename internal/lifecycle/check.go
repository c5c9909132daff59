package lifecycle

import (
	"context"
	"slices"

	"millrace/internal/store"
	"millrace/schema"
)

// connections is a store that knows only which buckets are PostgreSQL's.
type connections struct {
	store.Store
	names []string
}

func (c connections) OnPostgres(bucket string) bool { return slices.Contains(c.names, bucket) }

// Check makes every check of a save and a deploy that needs no server, and returns fn as it
// would be stored. postgres names the buckets that are PostgreSQL connections.
func Check(fn schema.Function, postgres []string) (schema.Function, error) {
	s := &Service{keyspaces: connections{names: postgres}}
	fn, err := s.prepare(context.Background(), fn, &schema.Function{})
	if err != nil {
		return fn, err
	}
	return fn, checkRecursion(s.keyspaces, &fn, nil)
}
