package couchbase

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/couchbase/gocbcore/v10"

	"millrace/internal/store"
)

func deadline() time.Time { return time.Now().Add(opTimeout) }

// await runs one gocbcore call, which must have a deadline. If ctx ends first, the
// call is left to finish: cancelling one as it is being sent closes its connection.
func await[T any](ctx context.Context, start func(done func(T, error)) (gocbcore.PendingOp, error)) (T, error) {
	var reply struct {
		value T
		err   error
	}
	replied := make(chan struct{})
	_, err := start(func(value T, err error) {
		reply.value, reply.err = value, err
		close(replied)
	})
	if err != nil {
		return reply.value, translate(err)
	}
	select {
	case <-replied:
		return reply.value, translate(reply.err)
	case <-ctx.Done():
		var none T
		return none, context.Cause(ctx)
	}
}

// awaitDCP is await for DCP calls, which take no deadline.
func awaitDCP[T any](ctx context.Context, start func(done func(T, error)) (gocbcore.PendingOp, error)) (T, error) {
	return await(ctx, func(done func(T, error)) (gocbcore.PendingOp, error) {
		var answered atomic.Bool
		op, err := start(func(value T, err error) {
			if !answered.Swap(true) {
				done(value, err)
			}
		})
		if err == nil {
			time.AfterFunc(opTimeout, func() {
				if !answered.Swap(true) {
					op.Cancel()
					done(*new(T), errNoAnswer)
				}
			})
		}
		return op, err
	})
}

var (
	// errNoAnswer is for DCP calls alone, whose connections are given up for it.
	errNoAnswer = fmt.Errorf("no answer in %s", opTimeout)
	errTimedOut = errors.New("it did not answer in time")
	errHungUp   = errors.New("it closed the connection")
)

// translate gives gocbcore's errors their meaning for the pipeline. Whatever is
// not known to be the request's own fault counts as unavailable, so that events
// wait for an operator instead of failing.
func translate(err error) error {
	if err == nil {
		return nil
	}
	var rollback gocbcore.DCPRollbackError
	switch {
	case errors.Is(err, gocbcore.ErrDocumentNotFound):
		return store.ErrNotFound
	case errors.Is(err, gocbcore.ErrCasMismatch), errors.Is(err, gocbcore.ErrDocumentExists), errors.Is(err, gocbcore.ErrNotStored):
		return store.ErrConflict
	case errors.Is(err, gocbcore.ErrValueTooLarge):
		return store.ErrTooLarge
	case errors.Is(err, gocbcore.ErrBucketNotFound):
		return store.ErrNoBucket
	case errors.As(err, &rollback), errors.Is(err, store.ErrRoleMissing):
		return err
	case isDenied(err):
		return errNoDataRole
	}
	if refusal := refusalOf(err); refusal != nil {
		return refusal
	}
	// gocbcore's wrappers print as JSON, with ids that differ on every try.
	if timeout, ok := errors.AsType[*gocbcore.TimeoutError](err); ok {
		err = timeout.InnerError
		if slices.Contains(timeout.RetryReasons, gocbcore.RetryReason(gocbcore.KVCollectionOutdatedRetryReason)) {
			err = errors.New("the collection does not exist")
		}
	} else if refusal, ok := errors.AsType[*gocbcore.KeyValueError](err); ok {
		err = refusal.InnerError
	}
	switch {
	case errors.Is(err, gocbcore.ErrTimeout):
		err = errTimedOut
	case errors.Is(err, io.EOF), errors.Is(err, gocbcore.ErrMemdClientClosed):
		err = errHungUp
	}
	return fmt.Errorf("%w: %w", store.ErrUnavailable, explainTLS(err))
}
