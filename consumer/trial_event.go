package consumer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"millrace/internal/deadletter"
	"millrace/internal/guard"
	"millrace/internal/store"
	"millrace/schema"
)

func (tr *trial) event(ctx context.Context) (*task, error) {
	if tr.Letter != nil {
		letters, err := deadletter.Open(tr.js, tr.Letter.FunctionID).Load(ctx, []schema.LetterRef{tr.Letter.Ref})
		if len(letters) == 0 {
			return nil, errors.Join(errors.New("the dead letter has gone"), err)
		}
		return &task{change: &letters[0].Change, origin: letters[0].Origin}, nil
	}
	find := tr.document
	if tr.Next != nil {
		find = tr.next
	}
	change, err := find(ctx)
	if err != nil {
		return nil, err
	}
	// The run finds the document as the event left it, whatever the deployed function has made of it since.
	tr.store.Imagine(new(*change))
	origin, _ := guard.Admit(tr.worker.Deployment, change, change.Seq)
	return &task{change: change, origin: origin}, nil
}

// document returns the stored version, or one that could follow it.
func (tr *trial) document(ctx context.Context) (*schema.Change, error) {
	asked := tr.Document
	documents, err := tr.store.Documents(ctx, asked.Keyspace)
	if err != nil {
		return nil, err
	}
	imagined := asked.Op != schema.Mutation || asked.Body != nil
	change, err := documents.Current(ctx, []byte(asked.Key))
	if errors.Is(err, store.ErrNotFound) {
		change = &schema.Change{Op: schema.Deletion}
	} else if err != nil {
		return nil, err
	}
	if imagined {
		revision := change.Revision + 1
		if change.Op == schema.Mutation {
			revision = max(revision, 2) // A row has none.
		}
		change = &schema.Change{Op: asked.Op, Body: asked.Body, JSON: asked.Body != nil, CAS: uint64(time.Now().UnixNano()), Seq: change.Seq + 1, Revision: revision}
	} else if change.Op != schema.Mutation {
		return nil, fmt.Errorf("%s has no document %q", asked.Keyspace, asked.Key)
	}
	change.Key, change.Collection = []byte(asked.Key), &schema.Collection{Keyspace: asked.Keyspace}
	source, err := tr.store.Source(ctx, asked.Keyspace)
	if err == nil {
		change.Partition = schema.VBucketOf(change.Key, source.Partitions())
	} else if !errors.Is(err, store.ErrUnusable) {
		return nil, err
	}
	if tr.store.OnPostgres(asked.Keyspace.Bucket) {
		change.Ordinal = 1
	}
	return change, nil
}
