package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"millrace/internal/doclines"
	"millrace/internal/store"
)

const labelAndWrite = `function OnUpdate(doc, meta) { doc.label = doc.type + meta.id; dst[meta.id] = doc; }`

// realCases has a case if DOCUMENTS names a file that doc load accepts, such as Couchbase's beer sample.
// It sets those documents, repeated under new keys, against orders of their mean size.
func realCases() []benchCase {
	path := os.Getenv("DOCUMENTS")
	if path == "" {
		return nil
	}
	return []benchCase{{"growth-real", func(ctx context.Context, r *rig) (result, error) {
		var loaded bodyList
		if err := loaded.read(ctx, path); err != nil {
			return result{}, err
		}
		orders := job{count: 200_000, size: loaded.size / len(loaded.bodies), code: labelAndWrite}
		others := orders
		var next atomic.Int64
		others.spell = func([]byte) []byte { return loaded.bodies[int(next.Add(1))%len(loaded.bodies)] }
		return growth("real", job.backlog, orders, others).run(ctx, r)
	}}}
}

// bodyList keeps the documents that are written to it.
type bodyList struct {
	mu     sync.Mutex
	bodies [][]byte
	size   int
}

func (l *bodyList) read(ctx context.Context, path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	count, err := doclines.Load(ctx, l, bytes.NewReader(text))
	if err == nil && count == 0 {
		err = fmt.Errorf("%s holds no documents", path)
	}
	return err
}

func (l *bodyList) Write(_ context.Context, w store.Write) (uint64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.bodies, l.size = append(l.bodies, w.Body), l.size+len(w.Body)
	return 0, nil
}
