package postgres

import (
	"context"
	"hash/maphash"
	"sync"

	"millrace/internal/store"
	"millrace/schema"
)

// A batch is what gathered while the last one ran, up to these limits. It never waits to fill.
const (
	maxBatchRows  = 1000
	maxBatchBytes = 4 << 20
	// One connection uses one of the server's cores, and none while it commits. So once
	// anotherBatchRows have gathered they start beside it, up to maxBatches at a time.
	anotherBatchRows, maxBatches = 400, 3
)

// request is one read or write of a row.
type request struct {
	store.Write
	wantsCAS bool
	// abandoned, unless nil, is closed once the caller has stopped waiting.
	abandoned <-chan struct{}
	done      func(cas uint64, err error)
	// hash is that of its key.
	hash uint64

	// key has a value for each column of the key, and change is what to do to the row.
	key    [][]byte
	change rowChange
	result store.Document
	err    error
}

// queue runs requests in batches.
type queue struct {
	// run gives each request its result or its error.
	run func([]*request)
	// distinct keeps a key's later requests, in order, until its batch has ended.
	distinct bool

	mu      sync.Mutex
	waiting []*request
	running int
	// keys are the hashes of the running batches' keys, if distinct is set. Keys that share one merely take turns.
	keys map[uint64]bool
}

var keySeed = maphash.MakeSeed()

func (q *queue) add(r *request) {
	r.hash = maphash.Bytes(keySeed, r.Key)
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.waiting = append(q.waiting, r); q.running == 0 || q.running < maxBatches && len(q.waiting)%anotherBatchRows == 0 {
		q.running++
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

// current reads a row as Documents.Current returns it.
func (q *queue) current(ctx context.Context, key []byte) (*schema.Change, error) {
	found, err := q.await(ctx, store.Write{Key: key})
	if err != nil {
		return nil, err
	}
	return &schema.Change{Key: key, Body: found.Body, CAS: found.CAS, JSON: true}, nil
}

func (q *queue) drain() {
	for batch := q.take(); batch != nil; batch = q.take() {
		q.run(batch)
		q.release(batch)
		for _, r := range batch {
			if r.err != nil {
				r.result = store.Document{}
			}
			r.done(r.result.CAS, r.err)
		}
	}
}

// take returns nil, and ends the run, if nothing can start, or too little to be worth a connection beside the others.
func (q *queue) take() (batch []*request) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.running > 1 && len(q.waiting) < anotherBatchRows {
		q.running--
		return nil
	} else if q.keys == nil {
		q.keys = map[uint64]bool{}
	}
	later, size := q.waiting[:0], 0
	for _, r := range q.waiting {
		select {
		case <-r.abandoned:
			continue
		default:
		}
		if len(batch) == maxBatchRows || size >= maxBatchBytes || q.keys[r.hash] {
			later = append(later, r)
			continue
		}
		if batch, size = append(batch, r), size+len(r.Body); q.distinct {
			q.keys[r.hash] = true
		}
	}
	clear(q.waiting[len(later):])
	if q.waiting = later; batch == nil {
		q.running--
	}
	return batch
}

func (q *queue) release(batch []*request) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, r := range batch {
		delete(q.keys, r.hash)
	}
}
