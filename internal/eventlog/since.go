package eventlog

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"millrace/internal/catalog"
	"millrace/schema"
)

// PlaceBefore returns where a reader of a lane starts, to get what was stored from
// a time on. It also reports whether the lane still holds all of that.
func PlaceBefore(ctx context.Context, js jetstream.JetStream, c *catalog.Catalog, log schema.Log, lane int, t time.Time) (at schema.Place, whole bool, err error) {
	stream := Lane(js, log, lane)
	if at.Seq, err = stream.LastBefore(ctx, t); err != nil {
		return at, false, err
	}
	if at.Seq > 0 {
		if stored, err := stream.TimeOf(ctx, at.Seq); !errors.Is(err, jetstream.ErrMsgNotFound) {
			return schema.Place{Seq: at.Seq, Time: stored.UnixNano()}, true, err
		}
	}
	start, err := laneStart(ctx, js, c, log, lane)
	return at, !t.Before(start), err
}
