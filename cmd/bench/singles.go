package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/nats-io/nats.go"

	"millrace/internal/store"
	"millrace/schema"
)

// fillLogSingly is fillLog under light live traffic: no vBucket is written again
// until the producer has sent its last change, so every frame holds one.
func (r *rig) fillLogSingly(ctx context.Context, fn schema.Function, count, size int) error {
	return r.pauseBehind(ctx, fn, func() error {
		record, err := r.record(ctx)
		if err != nil {
			return err
		}
		return r.loadSingly(ctx, *record.Deployment.Log, count, size)
	})
}

func (r *rig) loadSingly(ctx context.Context, log schema.Log, count, size int) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	unsent := make([]chan struct{}, log.Partitions)
	for i := range unsent {
		unsent[i] = make(chan struct{}, 1)
	}
	var frames schema.Assembler
	watch, err := r.JetStream.Conn().Subscribe("millrace.log."+log.ID+".>", func(message *nats.Msg) {
		switch frame, err := frames.Add(message.Subject, message.Data); {
		case err != nil:
			fail(err)
		case frame == nil || len(frame.Changes) > 1:
			fail(fmt.Errorf("a frame on %s holds more than one change", message.Subject))
		case len(frame.Changes) == 1:
			<-unsent[frame.Partition]
		}
	})
	if err != nil {
		return err
	}
	defer func() { _ = watch.Unsubscribe() }()
	documents, err := r.Store.Documents(ctx, source)
	if err = cmp.Or(err, r.JetStream.Conn().Flush()); err != nil {
		return err
	}
	return inParallel(writers, count, func(n int) error {
		select {
		case unsent[schema.VBucketOf(key(n), log.Partitions)] <- struct{}{}:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		_, err := documents.Write(ctx, store.Write{Key: key(n), Body: document(n, size)})
		return err
	})
}
