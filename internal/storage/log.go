package storage

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"millrace/internal/catalog"
	"millrace/internal/eventlog"
	"millrace/schema"
)

// Log trims one log. A function that had not read a trimmed frame catches up from the source.
// A journal cannot send changes again, so its logs lose only frames that every function has read, held ones aside.
type Log struct {
	schema.Log
	JetStream jetstream.JetStream
	Catalog   *catalog.Catalog
}

// spare is the part of a lane that may be trimmed: its messages up to last.
type spare struct {
	lane  int
	state jetstream.StreamState
	last  uint64
}

func (s spare) messages() uint64 { return over(s.last+1, max(s.state.FirstSeq, 1)) }

// bytes takes the lane's messages to be of one size.
func (s spare) bytes() float64 {
	return float64(s.state.Bytes) * float64(s.messages()) / float64(max(s.state.Msgs, 1))
}

// Expire drops the frames stored before t that every function has read.
func (l Log) Expire(ctx context.Context, t time.Time) error {
	lanes, _, err := l.measure(ctx)
	if err != nil {
		return err
	}
	lanes = slices.DeleteFunc(lanes, func(s spare) bool { return !s.state.FirstTime.Before(t) })
	if err := l.narrowToRead(ctx, lanes); err != nil {
		return err
	}
	return l.trimBefore(ctx, lanes, t)
}

// Fit brings a log that is over limit below it, with unread frames if read ones are not enough. It returns the new size.
func (l Log) Fit(ctx context.Context, limit uint64) (uint64, error) {
	_, size, err := l.measure(ctx)
	for _, unread := range []bool{false, true} {
		if err == nil && size > limit {
			size, err = l.shrink(ctx, limit-headroom(limit), unread)
		}
	}
	return size, err
}

// shrink drops the oldest frames until the log is within target or has none to spare, and
// returns its size. All lanes are cut at one time, since replay reaches no further than the shortest.
func (l Log) shrink(ctx context.Context, target uint64, unread bool) (uint64, error) {
	// A log that grows as fast as it is cut must not keep the caller from other work.
	const rounds = 8
	unread = unread && !l.Journaled
	lanes, size, err := l.measure(ctx)
	for round := 0; round < rounds && err == nil && size > target; round++ {
		if !unread {
			if err := l.narrowToRead(ctx, lanes); err != nil {
				return size, err
			}
		}
		var available float64
		for i := range lanes {
			if unread {
				// The last message stays: it shows a reader that is under way the hole before it.
				lanes[i].last--
			}
			available += lanes[i].bytes()
		}
		if available == 0 {
			break
		}
		share := float64(size-target) / available
		if err := l.trimShare(ctx, lanes, share); err != nil {
			return size, err
		}
		if lanes, size, err = l.measure(ctx); share >= 1 {
			break
		}
	}
	return size, err
}

// trimShare cuts the lanes at the time that takes this share from the largest.
func (l Log) trimShare(ctx context.Context, lanes []spare, share float64) error {
	cut := time.Now()
	if share < 1 {
		largest := slices.MaxFunc(lanes, func(a, b spare) int { return cmp.Compare(a.bytes(), b.bytes()) })
		stored, err := l.lane(largest.lane).TimeOf(ctx, largest.state.FirstSeq+uint64(share*float64(largest.messages())))
		if err != nil {
			return unlessTrimmed(err)
		}
		cut = stored.Add(1)
	}
	return l.trimBefore(ctx, lanes, cut)
}

func (l Log) trimBefore(ctx context.Context, lanes []spare, t time.Time) error {
	return together(lanes, func(s *spare) error {
		if s.messages() == 0 || !s.state.FirstTime.Before(t) {
			return nil
		}
		last, err := l.lane(s.lane).LastBefore(ctx, t)
		if last = min(last, s.last); err == nil && last >= s.state.FirstSeq {
			err = eventlog.TrimLane(ctx, l.JetStream, l.Catalog, l.Log, s.lane, last)
		}
		return unlessTrimmed(err)
	})
}

// together works on all lanes at once: each round trip queues behind the frames of a busy log.
func together(lanes []spare, work func(*spare) error) error {
	var group errgroup.Group
	for i := range lanes {
		group.Go(func() error { return work(&lanes[i]) })
	}
	return group.Wait()
}

// unlessTrimmed drops the error of finding that another trim came first.
func unlessTrimmed(err error) error {
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil
	}
	return err
}

func (l Log) lane(lane int) eventlog.Stream { return eventlog.Lane(l.JetStream, l.Log, lane) }

// measure returns the whole of each lane that is not empty.
func (l Log) measure(ctx context.Context) (lanes []spare, size uint64, err error) {
	for lane := range l.Lanes {
		lanes = append(lanes, spare{lane: lane})
	}
	err = together(lanes, func(s *spare) (err error) {
		s.state, err = l.lane(s.lane).State(ctx)
		s.last = s.state.LastSeq
		return err
	})
	for _, s := range lanes {
		size += s.state.Bytes
	}
	return slices.DeleteFunc(lanes, func(s spare) bool { return s.state.Msgs == 0 }), size, err
}

// readers returns the deployments for which frames are kept.
func (l Log) readers(ctx context.Context) ([]string, error) {
	users, err := l.Catalog.Logs.Get(ctx, catalog.LogKey(l.Log))
	if err != nil || !l.Journaled {
		return users.Value.Deployments, err
	}
	functions, err := l.Catalog.Functions.List(ctx, catalog.All)
	return slices.DeleteFunc(users.Value.Deployments, func(id string) bool {
		return slices.ContainsFunc(functions, func(function catalog.Entry[schema.FunctionRecord]) bool {
			d := function.Value.Deployment
			return d != nil && d.ID == id && d.Hold != nil
		})
	}), err
}

// narrowToRead ends each lane at the last message that every function has checkpointed.
func (l Log) narrowToRead(ctx context.Context, lanes []spare) error {
	deployments, err := l.readers(ctx)
	if err != nil {
		return err
	}
	return together(lanes, func(s *spare) error {
		readUntil := int64(math.MaxInt64 - 1)
		for _, deployment := range deployments {
			record, err := l.Catalog.Lanes.Get(ctx, catalog.LaneKey(deployment, s.lane))
			if err != nil && !errors.Is(err, catalog.ErrNotFound) {
				return err
			}
			read := record.Value.Needed()
			if at := record.Value.Positions; l.Journaled && len(at) > 0 && at[0].Copy != "" && !record.Value.Rearming() {
				// A copy passes through the log without reading it. One that rearms timers has yet to read it.
				if read, err = l.lane(s.lane).LastUpTo(ctx, at[0]); err != nil {
					return err
				}
			}
			s.last, readUntil = min(s.last, read.Seq), min(readUntil, read.Time)
		}
		if s.messages() == 0 {
			return nil
		}
		// The time bounds it too: a place's sequence number may since have been reused.
		stored, err := l.lane(s.lane).TimeOf(ctx, s.last)
		if err == nil && stored.UnixNano() > readUntil {
			s.last, err = l.lane(s.lane).LastBefore(ctx, time.Unix(0, readUntil+1))
		}
		if err != nil {
			s.last = 0
		}
		return unlessTrimmed(err)
	})
}
