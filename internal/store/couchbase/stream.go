package couchbase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/couchbase/gocbcore/v10"
	"github.com/couchbase/gocbcore/v10/memd"

	"millrace/internal/store"
	"millrace/internal/tasks"
	"millrace/schema"
)

// patience is how long a vBucket may keep failing when its sink cannot show that.
const patience = 30 * time.Second

// stream follows one vBucket through as many DCP stream requests as it takes.
// While a request is open, its observer owns position and end.
type stream struct {
	feed      *feed
	partition uint16
	sink      store.Sink
	position  schema.Position
	end       uint64
	// purged makes the next request start from 0, to get past the purge seqno.
	purged bool
	// retrying is told of each failure that is ridden out, and with nil of each request that is accepted.
	retrying func(error)
}

func (f *feed) Stream(ctx context.Context, partition uint16, from schema.Position, end uint64, sink store.Sink) error {
	s := &stream{feed: f, partition: partition, sink: sink, position: from, end: end, retrying: func(error) {}}
	watcher, watched := sink.(store.RetrySink)
	if watched {
		s.retrying = watcher.Retrying
	}
	delay := backoff.ExponentialBackOff{InitialInterval: 10 * time.Millisecond, Multiplier: 2, RandomizationFactor: 0.3, MaxInterval: 2 * time.Second}
	failingSince := time.Now()
	for end == store.Endless || s.position.Seq < s.end || !s.position.Complete() {
		// A filtered stream is not told where a snapshot ends that it has resumed in, unless it is bounded.
		if end == store.Endless {
			if s.end = end; f.filter != nil && !s.position.Complete() {
				s.end = s.position.SnapEnd
			}
		}
		from, began := s.position, time.Now()
		opened, err := s.request(ctx)
		// A stream that ends as soon as it opens is failing too.
		if opened && (s.position != from || time.Since(began) > opTimeout) {
			failingSince = time.Now()
			delay.Reset()
		} else if err == nil && s.end == store.Endless {
			err = errors.New("the server ended the stream")
		}
		var rollback gocbcore.DCPRollbackError
		if errors.As(err, &rollback) {
			err = s.rollBack(ctx, uint64(rollback.SeqNo))
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if f.open.Err() != nil {
			return cmp.Or(f.source.replaced(), context.Cause(f.open))
		}
		if err == nil {
			continue
		}
		if needsNewFeed(err) || !watched && (isStuck(err) || time.Since(failingSince) > patience) {
			return fmt.Errorf("stream %s: %w", f.source.keyspace, err)
		}
		s.retrying(fmt.Errorf("reopen a stream of %s: %w", f.source.keyspace, err))
		if err := tasks.Sleep(ctx, delay.NextBackOff()); err != nil {
			return err
		}
	}
	return nil
}

func isAny(err error, causes ...error) bool {
	return slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) })
}

// needsNewFeed lists the faults that reopening cannot cure. Every other end is reopened.
func needsNewFeed(err error) bool {
	return isAny(err, gocbcore.ErrDCPStreamFilterEmpty, gocbcore.ErrCollectionNotFound, gocbcore.ErrScopeNotFound,
		gocbcore.ErrMemdCollectionNotFound, store.ErrNoCollection, errScattered)
}

// isStuck lists the faults after which the server may still hold the stream, and refuse another on that connection.
func isStuck(err error) bool {
	return isAny(err, errNoAnswer, errSilent, errUnnamed, store.ErrConflict)
}

// filter is nil for a bounded stream on Couchbase 7.0, which before 7.0.5 does not end one
// at a seqno that its filter hides. The observer then leaves out what is not wanted.
func (s *stream) filter(ctx context.Context) (*gocbcore.OpenStreamFilterOptions, error) {
	if s.feed.filter == nil || s.end == store.Endless {
		return s.feed.filter, nil
	}
	about, err := s.feed.source.describe(ctx)
	if about.runs("7.0.") {
		return nil, nil
	}
	return s.feed.filter, err
}

// request runs one DCP stream request to its end.
func (s *stream) request(ctx context.Context) (opened bool, err error) {
	s.end = max(s.end, s.position.SnapEnd)
	from := s.position
	if s.purged {
		from, s.purged = schema.Position{}, false
	}
	filter, err := s.filter(ctx)
	if err != nil {
		return false, err
	}
	o := &observer{stream: s, ended: make(chan error, 1), began: s.position.Seq, snapEnd: from.Seq}
	l, err := s.feed.board(s.partition, o.finish)
	if err != nil {
		return false, err
	}
	defer func() {
		o.detach()
		if isStuck(err) {
			s.feed.abandon(l, s.partition)
		}
		l.leave(s.partition)
	}()
	_, err = awaitDCP(ctx, func(done func(struct{}, error)) (gocbcore.PendingOp, error) {
		return l.agent.OpenStream(s.partition, memd.DcpStreamAddFlagActiveOnly, gocbcore.VbUUID(from.History),
			gocbcore.SeqNo(from.Seq), gocbcore.SeqNo(s.end), gocbcore.SeqNo(from.SnapStart), gocbcore.SeqNo(from.SnapEnd),
			o, gocbcore.OpenStreamOptions{FilterOptions: filter},
			func(entries []gocbcore.FailoverEntry, err error) {
				// This runs before the first event is queued, and must not block.
				if err == nil && len(entries) > 0 {
					o.accepted.Store(&acceptance{toFailoverLog(entries), from.Seq})
				}
				done(struct{}{}, err)
			})
	})
	if err != nil {
		return false, err
	}
	s.retrying(nil)
	o.attached(func() {})
	select {
	case err := <-o.ended:
		return true, err
	case <-s.feed.open.Done():
		return true, context.Cause(s.feed.open)
	case <-ctx.Done():
		return true, ctx.Err()
	}
}

// rollBack answers a refused request. A rollback to 0 that the failover log does
// not explain is a tombstone purge, and keeps the position.
func (s *stream) rollBack(ctx context.Context, seq uint64) error {
	log, err := s.feed.source.failoverLog(ctx, s.partition)
	if err != nil {
		return err
	}
	highs, err := s.feed.source.HighSeqs(ctx)
	if err != nil {
		return err
	}
	if seq == 0 && log.Keeps(s.position) && s.position.SnapEnd <= highs[s.partition] {
		s.purged = true
		s.sink.Purged()
		return nil
	}
	// Another failover may have come between the refusal and this failover log.
	kept, _ := log.Kept(s.position.History)
	seq = min(seq, kept)
	s.end = s.endWithin(highs[s.partition])
	history := log[len(log)-1].History
	for _, branch := range log {
		if branch.After <= seq {
			history = branch.History
			break
		}
	}
	s.position = schema.PositionAt(history, seq)
	s.sink.Branch(s.position)
	return nil
}

// endWithin keeps a bounded stream from waiting for seqnos that a failover took back.
func (s *stream) endWithin(high uint64) uint64 {
	if s.end == store.Endless {
		return s.end
	}
	return min(s.end, high)
}
