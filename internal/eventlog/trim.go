package eventlog

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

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
		// What is read after the floor cannot take it back.
		ends, err := stream.endsUpTo(ctx, seq)
		for _, part := range ends {
			(*floor)[log.SlotOf(part.Partition)] = part.Reached()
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

// endsUpTo returns the last message of each partition that has none after seq.
func (s Stream) endsUpTo(ctx context.Context, seq uint64) ([]schema.Part, error) {
	stream, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	seqs, err := lastPerSubject(ctx, stream, seq)
	if err != nil {
		return nil, s.explain("list the ends of", err)
	}
	parts := make([]schema.Part, len(seqs))
	var group errgroup.Group
	group.SetLimit(16)
	for i, seq := range seqs {
		group.Go(func() error {
			message, err := stream.GetMsg(ctx, seq)
			if err == nil {
				parts[i], err = schema.DecodePart(message.Data)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, s.explain("read the ends of", err)
	}
	return parts, nil
}

// lastPerSubject takes a few round trips and no bodies, so that trims keep up with a busy log.
func lastPerSubject(ctx context.Context, stream jetstream.Stream, upTo uint64) (seqs []uint64, err error) {
	consumer, err := stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
		DeliverPolicy: jetstream.DeliverLastPerSubjectPolicy, FilterSubject: stream.CachedInfo().Config.Subjects[0], HeadersOnly: true,
		AckPolicy: jetstream.AckNonePolicy, InactiveThreshold: time.Minute, MemoryStorage: true, Replicas: 1,
	})
	if err != nil {
		return nil, err
	}
	defer stream.DeleteConsumer(ctx, consumer.CachedInfo().Name) //nolint:errcheck // JetStream deletes it later.
	batch, err := consumer.FetchNoWait(int(max(stream.CachedInfo().State.NumSubjects, 1)))
	if err != nil {
		return nil, err
	}
	complete := false
	for message := range batch.Messages() {
		about, err := message.Metadata()
		if err != nil {
			return nil, err
		}
		if about.Sequence.Stream <= upTo {
			seqs = append(seqs, about.Sequence.Stream)
		}
		complete = complete || about.Sequence.Stream >= upTo
	}
	if !complete {
		// Another trim came first, or the answer was cut short.
		return nil, cmp.Or(batch.Error(), error(jetstream.ErrMsgNotFound))
	}
	return seqs, nil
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
