package store

import (
	"context"
	"encoding/json"
	"time"
)

// QueryService is a kind of query that a store may be able to run.
type QueryService string

// The services, named as Couchbase names them to people.
const (
	SQL       QueryService = "query"
	Analytics QueryService = "analytics"
	Search    QueryService = "search"
)

// Query is one statement with its parameters, or one search.
type Query struct {
	Service QueryService
	// Text is the statement, or for a search the request as a JSON object.
	Text string
	// Connection, if set, names the PostgreSQL connection that is to run it. A store ignores it.
	Connection string
	// OnBehalfOf, if set, is the user whose rights Couchbase must apply. On PostgreSQL the connection's role is the limit.
	OnBehalfOf string
	// Index is what a search looks in.
	Index string
	// Named has no $ in its keys.
	Named      map[string]json.RawMessage
	Positional []json.RawMessage
	// MayWrite is false only if the query is sure to change nothing.
	MayWrite bool
	// ReadOnly has a store that can do so refuse every change, even one made by a function that the query calls.
	ReadOnly bool
	// Confirm, if set, is asked just before the query's transaction commits, by a store that has them.
	Confirm func() bool
	// Consistent makes the query see every write that came before it.
	Consistent bool
	// Prepared asks the store to keep the statement's plan.
	Prepared bool
	// ContextID names the query in the store's own logs.
	ContextID string
	// Timeout covers the query up to its last row.
	Timeout time.Duration
}

// Queries runs queries on one store.
type Queries interface {
	// Offers reports whether the store has the service now.
	Offers(service QueryService) bool
	// Query starts q, which is cancelled when ctx ends. It returns ErrUnavailable only
	// if q has had no effect, ctx's cause if that has ended, and otherwise a *QueryError.
	Query(ctx context.Context, q *Query) (Rows, error)
}

// Rows is the result of a query, as it arrives. One goroutine at a time may use it.
type Rows interface {
	// Next waits for rows, and returns those at hand as JSON that the caller may keep.
	// An error comes after the rows returned with it, and is the last thing returned:
	// io.EOF for success, the cause of the query's context, or a *QueryError.
	Next() (rows [][]byte, err error)
	// Close cancels the query if it is still running. It must be called, and may be repeated.
	Close()
}

// QueryError is a query's own failure. Its text is for the handler.
type QueryError struct{ Message string }

func (e *QueryError) Error() string { return e.Message }

// OnPostgres reports whether stores, which is a Store, some of one's methods or nil,
// takes a bucket's name for that of a PostgreSQL connection. It asks no database.
func OnPostgres(stores any, bucket string) bool {
	s, ok := stores.(interface{ OnPostgres(bucket string) bool })
	return ok && s.OnPostgres(bucket)
}

// OnPostgres serves the function of that name.
func (r *Router) OnPostgres(bucket string) bool { return OnPostgres(r.byBucket[bucket], bucket) }
