package timers

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"

	"millrace/schema"
)

// ErrNoScheduler passes once one has started, or has taken over from another.
var ErrNoScheduler = errors.New("no scheduler answers")

// answerWithin is how long a reply may take, beyond any wait for a timer.
const answerWithin = time.Second

// Ask sends a request to a deployment's scheduler.
func Ask(ctx context.Context, conn *nats.Conn, metadata schema.Keyspace, deployment string, request schema.TimerRequest) (reply schema.TimerReply, err error) {
	body, err := schema.EncodeRecord(request)
	if err != nil {
		return reply, err
	}
	patience := answerWithin
	if request.Max > 0 {
		patience += schema.TimerPatienceSeconds * time.Second
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	message, err := conn.RequestWithContext(ctx, schema.TimerSubject(metadata, deployment), body)
	if errors.Is(err, nats.ErrNoResponders) || errors.Is(err, context.DeadlineExceeded) {
		return reply, ErrNoScheduler
	} else if err != nil {
		return reply, err
	}
	return schema.DecodeRecord[schema.TimerReply](message.Data)
}
