// Package timers keeps a deployment's timers in its metadata keyspace, one record each.
//
// Creating a timer replaces its record whatever that holds. Every other change names the
// version that it has read, so a cancellation and a claim of one version never both succeed.
package timers

import (
	"context"
	"errors"
	"fmt"

	"millrace/internal/store"
	"millrace/schema"
)

// maxRecord is a store's largest document, less room for what a claim or a retry adds.
const maxRecord = 20<<20 - 256

// Records is one deployment's timers. After store.ErrUnavailable, each method can be repeated.
type Records struct {
	Documents  store.Documents
	Deployment string
}

// Open reaches the timers of a deployment.
func Open(ctx context.Context, s store.Store, metadata schema.Keyspace, deployment string) (Records, error) {
	documents, err := store.TimersIn(s, metadata).Records(ctx)
	return Records{documents, deployment}, err
}

// Creation returns the write that creates a timer, or overwrites it.
func (r Records) Creation(timer *schema.Timer) (store.Write, error) {
	write, err := r.write(timer.ID(), timer, 0)
	if len(write.Body) > maxRecord {
		err = store.ErrTooLarge
	}
	return write, err
}

// write takes the id, which a record that was edited by hand may no longer give.
func (r Records) write(id schema.TimerID, timer *schema.Timer, cas uint64) (store.Write, error) {
	body, err := schema.EncodeTimer(timer)
	return store.Write{Key: id.Key(r.Deployment), Body: body, CAS: cas, Durability: store.Replicated}, err
}

// Read returns store.ErrNotFound if there is no such timer.
func (r Records) Read(ctx context.Context, id schema.TimerID) (timer schema.Timer, cas uint64, err error) {
	key := id.Key(r.Deployment)
	found, err := r.Documents.Get(ctx, key)
	if err != nil {
		return timer, 0, err
	}
	if timer, err = schema.DecodeRecord[schema.Timer](found.Body); err != nil {
		err = fmt.Errorf("read %s: %w", key, err)
	}
	return timer, found.CAS, err
}

// Cancel reports true if the timer was pending and will not fire. A timer that a worker has claimed stays.
func (r Records) Cancel(ctx context.Context, id schema.TimerID) (bool, error) {
	for {
		timer, cas, err := r.Read(ctx, id)
		if errors.Is(err, store.ErrNotFound) || err == nil && timer.Worker != "" {
			return false, nil
		} else if err != nil {
			return false, err
		}
		_, err = r.Documents.Write(ctx, store.Write{Op: store.Delete, Key: id.Key(r.Deployment), CAS: cas, Durability: store.Replicated})
		if !Overtaken(err) {
			return err == nil, err
		}
	}
}

// Claim marks the version that Read gave as a worker's to run, and returns the claim's CAS.
// It is replicated, or a failover would let a timer that is about to run be cancelled.
func (r Records) Claim(ctx context.Context, id schema.TimerID, timer *schema.Timer, cas uint64, worker string) (uint64, error) {
	if timer.Worker = worker; timer.Version == 0 {
		timer.Version = cas
	}
	write, err := r.write(id, timer, cas)
	if err != nil {
		return 0, err
	}
	return r.Documents.Write(ctx, write)
}

// Finish removes a claim, and leaves next in its place unless that is nil. If the timer has
// been overwritten since the claim, that newer version stays.
func (r Records) Finish(ctx context.Context, id schema.TimerID, claim uint64, next *schema.Timer) (err error) {
	write := store.Write{Op: store.Delete, Key: id.Key(r.Deployment), CAS: claim}
	if next != nil {
		if write, err = r.write(id, next, claim); err != nil {
			return err
		}
	}
	if _, err = r.Documents.Write(ctx, write); Overtaken(err) {
		return nil
	}
	return err
}

// Overtaken reports whether a write failed because its record had changed or gone.
func Overtaken(err error) bool {
	return errors.Is(err, store.ErrConflict) || errors.Is(err, store.ErrNotFound)
}
