package postgres

import (
	"context"
	"sync"

	"millrace/internal/store"
)

// A batch is what gathered while the last one ran, up to these limits. It never waits to fill.
const (
	maxBatchRows  = 1000
	maxBatchBytes = 4 << 20
)

// request is one read or write of a row.
type request struct {
	store.Write
	wantsCAS bool
	// abandoned, unless nil, is closed once the caller has stopped waiting.
	abandoned <-chan struct{}
	done      func(cas uint64, err error)

	// key has a value for each column of the key, and change is what to do to the row.
	key    [][]byte
	change rowChange
	result store.Document
	err    error
}

// queue runs one batch at a time.
type queue struct {
	// run gives each request its result or its error.
	run func([]*request)
	// distinct keeps a key's later requests for later batches, in order.
	distinct bool

	mu      sync.Mutex
	waiting []*request
	running bool
}

func (q *queue) add(r *request) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.waiting = append(q.waiting, r); !q.running {
		q.running = true
		go q.drain()
	}
}

func (q *queue) await(ctx context.Context, w store.Write) (store.Document, error) {
	answered := make(chan struct{})
	r := &request{Write: w, wantsCAS: true, abandoned: ctx.Done(), done: func(uint64, error) { close(answered) }}
	q.add(r)
	select {
	case <-answered:
		return r.result, r.err
	case <-ctx.Done():
		return store.Document{}, context.Cause(ctx)
	}
}

func (q *queue) drain() {
	keys := map[string]bool{}
	for batch := q.take(keys); batch != nil; batch = q.take(keys) {
		q.run(batch)
		for _, r := range batch {
			if r.err != nil {
				r.result = store.Document{}
			}
			r.done(r.result.CAS, r.err)
		}
		clear(keys)
	}
}

// take returns nil, and ends the run, if nothing is waiting.
func (q *queue) take(keys map[string]bool) (batch []*request) {
	q.mu.Lock()
	defer q.mu.Unlock()
	later, size := q.waiting[:0], 0
	for _, r := range q.waiting {
		select {
		case <-r.abandoned:
			continue
		default:
		}
		if len(batch) == maxBatchRows || size >= maxBatchBytes || keys[string(r.Key)] {
			later = append(later, r)
			continue
		}
		if batch, size = append(batch, r), size+len(r.Body); q.distinct {
			keys[string(r.Key)] = true
		}
	}
	clear(q.waiting[len(later):])
	q.waiting, q.running = later, batch != nil
	return batch
}
