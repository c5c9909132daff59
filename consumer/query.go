package consumer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"millrace/internal/store"
	"millrace/schema"
)

type queryState struct{ store.Queries }

var queryFailures = map[store.QueryService]schema.Counter{
	store.SQL: schema.QueryFailures, store.Analytics: schema.AnalyticsFailures, store.Search: schema.SearchFailures,
}

func (w *worker) connectQueries(ctx context.Context) (err error) {
	w.queries.Queries, err = w.store.Queries(ctx, w.log.Source)
	return err
}

// checkQueryServices warns of each service that the code names and the store lacks,
// and takes back the warnings of earlier runs that no longer hold.
func (w *worker) checkQueryServices() {
	var missing []string
	for _, service := range w.program.Traits().Services {
		elsewhere := service == store.SQL && w.program.Traits().NamesConnection
		if !w.queries.Offers(service) && !elsewhere {
			missing = append(missing, string(service))
		}
	}
	const kind = "queries"
	text := fmt.Sprintf("the code uses a service that the store of %s does not have (%s), so each such call will throw: "+
		"run it on a cluster that has it, which the sandbox does not", w.log.Source, strings.Join(missing, ", "))
	if missing != nil {
		w.applog.Print(w.alive, []byte("Warning: "+text))
	}
	_ = w.keepTrying(w.alive, "recording a warning", func() error {
		if missing == nil {
			return w.catalog.Unwarn(w.alive, w.Deployment, kind)
		}
		return errors.Join(w.catalog.Warn(w.alive, w.Deployment, kind, text), w.applog.Flush(w.alive))
	})
}

// Query implements script.Host. If the service cannot be reached, the event waits for it.
func (inv *invocation) Query(ctx context.Context, q *store.Query) (store.Rows, error) {
	queries, target := inv.queries.Queries, inv.log.Source
	if err := inv.rights.admit(q, cmp.Or(q.Connection, target.Bucket)); err != nil {
		return nil, err
	}
	if q.Connection != "" {
		if !store.OnPostgres(inv.store, q.Connection) {
			return nil, &store.QueryError{Message: fmt.Sprintf("No PostgreSQL connection is named %q: add it to the configuration", q.Connection)}
		}
		var err error
		target = schema.Keyspace{Bucket: q.Connection, Scope: schema.Wildcard, Collection: schema.Wildcard}
		if queries, err = inv.store.Queries(ctx, target); err != nil {
			return nil, err
		}
	}
	q.Confirm = inv.holdsLease
	var rows store.Rows
	start := func() (err error) {
		rows, err = queries.Query(ctx, q)
		return err
	}
	err := inv.callOut(start)
	if errors.Is(err, store.ErrUnavailable) {
		err = inv.reachStore(target, start)
	}
	if err != nil {
		return nil, err
	}
	return awaitedRows{rows, inv}, nil
}

// CountQueryFailure implements script.Host.
func (inv *invocation) CountQueryFailure(service store.QueryService) {
	inv.count(queryFailures[service])
}

// awaitedRows lets other handlers run while rows are on their way.
type awaitedRows struct {
	store.Rows
	inv *invocation
}

func (r awaitedRows) Next() (rows [][]byte, err error) {
	err = r.inv.callOut(func() (err error) {
		rows, err = r.Rows.Next()
		return err
	})
	return rows, err
}
