package postgres

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/jackc/pgx/v5"

	"millrace/internal/store"
	"millrace/schema"
)

// timerRows is the store.Documents of a table of timers. Concurrent calls share statements.
type timerRows struct {
	*timerTable
	reads, writes queue
}

// timersOf is a key of Store.tables.
type timersOf schema.Keyspace

// Records takes a later release's table for unavailable, so that events wait and nothing is written to it.
func (t *timerTable) Records(ctx context.Context) (store.Documents, error) {
	if err := t.Check(ctx); errors.Is(err, schema.ErrNewerFormat) {
		return nil, fmt.Errorf("%w: %w", store.ErrUnavailable, err)
	} else if errors.Is(err, store.ErrUnavailable) {
		return nil, err
	}
	rows := &timerRows{timerTable: t}
	rows.reads.run, rows.writes.run, rows.writes.distinct = rows.read, rows.write, true
	known, _ := t.store.tables.LoadOrStore(timersOf(t.keyspace), rows)
	return known.(*timerRows), nil
}

func (t *timerRows) Get(ctx context.Context, key []byte) (store.Document, error) {
	return t.reads.await(ctx, store.Write{Key: key})
}

func (*timerRows) Lookup(context.Context, []byte, []store.Path) (store.Document, error) {
	return store.Document{}, errors.ErrUnsupported
}

func (t *timerRows) Current(ctx context.Context, key []byte) (*schema.Change, error) {
	return t.reads.current(ctx, key)
}

func (t *timerRows) Write(ctx context.Context, w store.Write) (uint64, error) {
	written, err := t.writes.await(ctx, w)
	return written.CAS, err
}

func (t *timerRows) Send(w store.Write, done func(uint64, error)) {
	t.writes.add(&request{Write: w, done: done})
}

// timerArrays is requests as the parameters of timerKeys and timerValues.
type timerArrays struct {
	requests                 []*request
	deployments              []string
	ids, records             [][]byte
	expected, dues, versions []int64
	claimed                  []bool
}

const (
	timerKeys   = `unnest($1::text[], $2::bytea[], $3::bigint[]) WITH ORDINALITY u(deployment, id, expected, place)`
	timerValues = `unnest($1::text[], $2::bytea[], $3::bigint[], $4::bigint[], $5::bigint[], $6::boolean[], $7::bytea[])
		WITH ORDINALITY u(deployment, id, expected, due, version, claimed, record, place)`
	sameTimer = ` t.deployment = u.deployment AND t.id = u.id AND u.expected IN (0, t.version)`
	// A table of timers grows and shrinks faster than its statistics follow, so only its key may be used.
	timerSettings = `SELECT set_config('enable_seqscan', 'off', true), set_config('enable_hashjoin', 'off', true),
		set_config('enable_mergejoin', 'off', true), set_config('jit', 'off', true), set_config('plan_cache_mode', 'force_generic_plan', true),
		set_config('lock_timeout', '2s', true), set_config('statement_timeout', '20s', true), ` + durableCommit
)

func (a *timerArrays) addKey(r *request) {
	deployment, id, _ := schema.ParseTimerKey(r.Key)
	a.requests, a.deployments = append(a.requests, r), append(a.deployments, string(deployment))
	a.ids, a.expected = append(a.ids, id[:]), append(a.expected, int64(r.CAS))
}

func (a *timerArrays) addValues(r *request) {
	a.addKey(r)
	due, claimed := schema.PeekTimer(r.Body)
	version := 1 + rand.Int64N(1<<62)
	r.result.CAS = uint64(version)
	a.dues, a.versions, a.claimed, a.records = append(a.dues, due), append(a.versions, version), append(a.claimed, claimed), append(a.records, r.Body)
}

// queue adds a statement, unless there is no request for it.
func (a *timerArrays) queue(batch *pgx.Batch, sql string) *pgx.QueuedQuery {
	if a.requests == nil {
		return &pgx.QueuedQuery{}
	} else if a.records == nil {
		return batch.Queue(sql, a.deployments, a.ids, a.expected)
	}
	return batch.Queue(sql, a.deployments, a.ids, a.expected, a.dues, a.versions, a.claimed, a.records)
}

// answer gives missing to each request whose place is not returned.
func (a *timerArrays) answer(missing error, columns []any, found func(*request)) func(pgx.Rows) error {
	return func(rows pgx.Rows) error {
		failAll(a.requests, missing)
		var place int64
		_, err := pgx.ForEachRow(rows, append([]any{&place}, columns...), func() error {
			r := a.requests[place-1]
			if r.err = nil; found != nil {
				found(r)
			}
			return nil
		})
		return err
	}
}

func (t *timerRows) read(requests []*request) {
	var keys timerArrays
	for _, r := range requests {
		keys.addKey(r)
	}
	var version int64
	var record []byte
	t.send(requests, func(batch *pgx.Batch) {
		keys.queue(batch, "SELECT place, version, record FROM "+timerKeys+" JOIN "+t.name+" t ON"+sameTimer).
			Query(keys.answer(store.ErrNotFound, []any{&version, &record}, func(r *request) {
				r.result = store.Document{Body: record, CAS: uint64(version), JSON: true}
			}))
	})
}

func (t *timerRows) write(requests []*request) {
	// Workers that lock rows in one order seldom deadlock.
	slices.SortFunc(requests, func(a, b *request) int { return bytes.Compare(a.Key, b.Key) })
	var creations, replacements, deletions timerArrays
	for _, r := range requests {
		switch {
		case r.Op == store.Delete:
			deletions.addKey(r)
		case r.CAS != 0:
			replacements.addValues(r)
		default:
			creations.addValues(r)
		}
	}
	const values = "(due, version, claimed, record)"
	t.send(requests, func(batch *pgx.Batch) {
		creations.queue(batch, "INSERT INTO "+t.name+" (deployment, id, due, version, claimed, record) SELECT deployment, id, due, version, claimed, record FROM "+
			timerValues+" ON CONFLICT (deployment, id) DO UPDATE SET "+values+" = (excluded.due, excluded.version, excluded.claimed, excluded.record)")
		replacements.queue(batch, "UPDATE "+t.name+" t SET "+values+" = (u.due, u.version, u.claimed, u.record) FROM "+timerValues+" WHERE"+sameTimer+" RETURNING place").
			Query(replacements.answer(store.ErrConflict, nil, nil))
		deletions.queue(batch, "DELETE FROM "+t.name+" t USING "+timerKeys+" WHERE"+sameTimer+" RETURNING place").
			Query(deletions.answer(store.ErrConflict, nil, nil))
	})
}

// send runs one transaction. No failure is a timer's own, so after any the requests are to be made again.
func (t *timerRows) send(requests []*request, fill func(*pgx.Batch)) {
	ctx, cancel := context.WithTimeout(t.store.alive, silenceTimeout)
	defer cancel()
	batch := &pgx.Batch{}
	batch.Queue(timerSettings)
	fill(batch)
	pool, err := t.store.tablePool()
	if err == nil {
		if err = pool.SendBatch(ctx, batch).Close(); isOutage(err) {
			pool.Reset()
		}
	}
	if err != nil {
		failAll(requests, t.store.unavailable(err))
	}
}
