package catalog

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"millrace/internal/tasks"
	"millrace/schema"
)

// ErrLost cannot be ridden out: a watch would wait for sequence numbers that the new buckets have not reached.
var ErrLost = errors.New("JetStream has lost millrace's data since this service started: start the service again, then run millrace restore")

// lossLooks outlasts the wrong answers of a cluster that is choosing leaders.
const lossLooks = 3

// AwaitLoss returns ErrLost once the catalog's bucket is gone or has been made anew,
// schema.ErrNewerFormat once a later release has taken the data over, or nil when ctx ends.
func (c *Catalog) AwaitLoss(ctx context.Context) error {
	var created time.Time
	for missed, b := 0, c.Functions.kv; missed < lossLooks; {
		stream, err := b.js.Stream(ctx, "KV_"+b.Bucket())
		switch {
		case err == nil && (created.IsZero() || stream.CachedInfo().Created.Sub(created).Abs() < time.Second):
			created, missed = stream.CachedInfo().Created, 0
		case err == nil, errors.Is(err, jetstream.ErrStreamNotFound):
			missed++
		}
		if err := c.checkFormat(ctx); errors.Is(err, schema.ErrNewerFormat) {
			return err
		}
		if tasks.Sleep(ctx, time.Second) != nil {
			return nil
		}
	}
	return ErrLost
}
