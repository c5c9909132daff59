package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"millrace/internal/script/sqlpp"
	"millrace/internal/store"
	"millrace/internal/store/couchbase"
	"millrace/internal/store/postgres/mapping"
	"millrace/internal/store/postgres/pgsql"
	"millrace/schema"
)

// queryConnections is enough for one invocation's handles, and for other invocations beside it.
const queryConnections = 16

var errQueryTimeout = &store.QueryError{Message: "SDK error : LCB_ERR_TIMEOUT (201)"}

// Queries implements store.Store.
func (s *Store) Queries(context.Context, schema.Keyspace) (store.Queries, error) { return s, nil }

// OnPostgres serves store.OnPostgres.
func (s *Store) OnPostgres(bucket string) bool { return bucket == s.connection.Name }

// Offers implements store.Queries.
func (s *Store) Offers(service store.QueryService) bool { return service == store.SQL }

// Query runs a statement in a transaction of its own, which commits once the last row has arrived.
func (s *Store) Query(ctx context.Context, q *store.Query) (store.Rows, error) {
	if q.Service != store.SQL {
		return nil, &store.QueryError{Message: fmt.Sprintf("%s has no %s service", s, q.Service)}
	} else if sqlpp.ControlsTransaction(q.Text) {
		return nil, queryError(errors.New("each statement is a transaction of its own: join the steps with WITH, or call a function"))
	}
	sql, arguments, err := bind(q)
	if err != nil {
		return nil, queryError(err)
	}
	pool, err := s.queryPool()
	if err != nil {
		return nil, queryError(err)
	}
	// Waiting for the server is no part of the query's time, but waiting for other queries' connections is.
	stat := pool.Stat()
	timeout, full := connectTimeout+q.Timeout, stat.AcquiredConns() == stat.MaxConns()
	if full {
		timeout = q.Timeout
	}
	waiting, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	conn, err := pool.Acquire(waiting)
	switch {
	case err == nil:
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case full && waiting.Err() != nil:
		return nil, queryError(fmt.Errorf("all %d connections for queries stayed in use: close handles sooner, or lower worker_count", queryConnections))
	default:
		return nil, s.unavailable(err)
	}
	c := &cursor{store: s, query: q, lent: conn, conn: conn.Conn().PgConn()}
	// The server times the statement itself, and gets a moment to say so.
	c.ctx, c.cancel = context.WithTimeoutCause(ctx, q.Timeout+min(q.Timeout/2, time.Second), errQueryTimeout)
	if err := c.start(sql, arguments); err != nil {
		return nil, err
	}
	return c, nil
}

// bind returns a statement with numbered parameters, and the JSON of each.
func bind(q *store.Query) (sql string, arguments []json.RawMessage, err error) {
	if strings.ContainsRune(q.Text, 0) {
		return "", nil, errors.New("the statement has a zero byte")
	}
	sql, named, err := sqlpp.Number(q.Text)
	if named == nil {
		return sql, q.Positional, err
	}
	for _, parameter := range named {
		value, given := q.Named[parameter.Name]
		if !given {
			return "", nil, fmt.Errorf("no value was given for $%s", parameter.Name)
		}
		if parameter.Path != "" {
			found, _ := couchbase.ImitateLookup(&schema.Change{Body: value, JSON: true}, []store.Path{{Text: parameter.Path}})
			if value = found.Values[0]; value == nil {
				value = []byte("null")
			}
		}
		arguments = append(arguments, value)
	}
	return sql, arguments, nil
}

// queryError words a failure as the query service does, with the SQLSTATE as its code.
func queryError(err error) error {
	type problem struct {
		Code    string `json:"code,omitempty"`
		Message string `json:"msg"`
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(map[string][]problem{"errors": {{pgsql.State(err), explain(err)}}}) // Strings always encode.
	return &store.QueryError{Message: " Query error : " + strings.TrimSpace(text.String())}
}

// recentTypes forgets what it knows now and then, since a composite type can change.
type recentTypes struct {
	mu    sync.Mutex
	types *mapping.Types
	made  time.Time
}

func (r *recentTypes) get() *mapping.Types {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.types == nil || time.Since(r.made) > catalogAge {
		r.types, r.made = &mapping.Types{}, time.Now()
	}
	return r.types
}

// describeStatement has the server say which types a statement takes and gives, and encodes its arguments as those.
func (c *cursor) describeStatement(sql string, arguments []json.RawMessage) (values [][]byte, oids []uint32, err error) {
	statement, err := c.conn.Prepare(c.ctx, "", sql, nil)
	if err != nil {
		return nil, nil, err
	}
	oids = statement.ParamOIDs
	if len(arguments) < len(oids) {
		return nil, nil, fmt.Errorf("the statement has %d parameters, and %d were given", len(oids), len(arguments))
	}
	types, err := c.store.queryTypes.get().Resolve(c.ctx, c.conn, append(typesOf(statement.Fields), oids...))
	if err != nil {
		return nil, nil, err
	}
	values = make([][]byte, len(oids))
	for i, t := range types[len(statement.Fields):] {
		if values[i], err = t.Text(strings.TrimSpace(string(arguments[i]))); err != nil {
			return nil, nil, fmt.Errorf("parameter %d: %w", i+1, err)
		}
	}
	c.columns, err = mapping.NewTable(resultColumns(statement.Fields, types), nil)
	return values, oids, err
}

func typesOf(fields []pgconn.FieldDescription) (oids []uint32) {
	for _, field := range fields {
		oids = append(oids, field.DataTypeOID)
	}
	return oids
}

// resultColumns calls a column that has no name, or one that is taken, $ and its place.
func resultColumns(fields []pgconn.FieldDescription, types []*mapping.Type) []mapping.Column {
	columns, taken := make([]mapping.Column, len(fields)), map[string]bool{"?column?": true}
	for i, field := range fields {
		if columns[i] = (mapping.Column{Name: field.Name, Type: types[i]}); taken[field.Name] {
			columns[i].Name = "$" + strconv.Itoa(i+1)
		}
		taken[field.Name] = true
	}
	return columns
}
