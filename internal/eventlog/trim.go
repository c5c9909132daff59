package eventlog

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"millrace/internal/catalog"
	"millrace/schema"
)

// TrimLane drops a lane's messages up to and including seq. It first records what
// they covered, so that a function that had not read them finds a gap and catches up.
// Any number of callers may trim one lane at once.
func TrimLane(ctx context.Context, js jetstream.JetStream, c *catalog.Catalog, log schema.Log, lane int, seq uint64) error {
	stream, key := Lane(js, log, lane), catalog.LaneKey(log.ID, lane)
	stored, err := stream.TimeOf(ctx, seq)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	_, err = c.Floors.Modify(ctx, key, func(floor *schema.Floor, exists bool) error {
		if !exists {
			return catalog.ErrNotFound
		}
		// Heads that are read after the floor cannot take it back.
		heads, err := stream.Heads(ctx)
		for partition, head := range heads {
			if head.Seq <= seq {
				(*floor)[log.SlotOf(partition)] = head.Position
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	_, err = c.Trims.Modify(ctx, key, func(last *schema.Place, _ bool) error {
		if last.Time > stored.UnixNano() {
			return catalog.Unchanged
		}
		*last = schema.Place{Seq: seq, Time: stored.UnixNano()}
		return nil
	})
	if err != nil {
		return err
	}
	return stream.Trim(ctx, seq)
}

// Earliest returns how far back a replay reaches: the log holds every frame that
// was stored at that time or later. It is the log's creation, or else the moment
// after the newest message that any lane has trimmed.
func Earliest(ctx context.Context, js jetstream.JetStream, c *catalog.Catalog, log schema.Log) (time.Time, error) {
	var earliest time.Time
	for lane := range log.Lanes {
		start, err := laneStart(ctx, js, c, log, lane)
		if err != nil {
			return time.Time{}, err
		}
		if start.After(earliest) {
			earliest = start
		}
	}
	return earliest.UTC(), nil
}

func laneStart(ctx context.Context, js jetstream.JetStream, c *catalog.Catalog, log schema.Log, lane int) (time.Time, error) {
	stream, err := Lane(js, log, lane).open(ctx)
	if err != nil {
		return time.Time{}, err
	}
	info := stream.CachedInfo()
	if info.State.FirstSeq <= 1 {
		return info.Created, nil
	}
	trimmed, err := c.Trims.Get(ctx, catalog.LaneKey(log.ID, lane))
	switch {
	case err != nil && !errors.Is(err, catalog.ErrNotFound):
		return time.Time{}, err
	case trimmed.Value.Seq+1 >= info.State.FirstSeq:
		return time.Unix(0, trimmed.Value.Time+1), nil
	// The last trim left no record, so only what is there is certain.
	case info.State.Msgs > 0:
		return info.State.FirstTime, nil
	}
	return info.State.LastTime.Add(1), nil
}
