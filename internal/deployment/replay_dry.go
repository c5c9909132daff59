package deployment

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"millrace/internal/catalog"
	"millrace/schema"
)

// dryRunSilence is how long a consumer may send nothing. A run that lives sends something twice a second.
const dryRunSilence = 30 * time.Second

// DryRun has a consumer try a replay, and passes its news on, up to and including the last.
// The run ends when this returns.
func (m *Manager) DryRun(ctx context.Context, record *schema.FunctionRecord, request schema.Replay, limit uint64, hear func(schema.RehearsalNews) error) error {
	return m.rehearse(ctx, schema.DryRunSubject, hear, func(inbox string) ([]byte, error) {
		return schema.EncodeRecord(schema.DryRun{FunctionKey: catalog.TextKey(record.Function.PrintedName()), Replay: request, Limit: limit, Inbox: inbox})
	})
}

// Refused is why no consumer has begun a run.
type Refused string

func (r Refused) Error() string { return string(r) }

func (m *Manager) rehearse(ctx context.Context, subject string, hear func(schema.RehearsalNews) error, orderFor func(inbox string) ([]byte, error)) error {
	conn := m.JetStream.Conn()
	inbox, err := conn.SubscribeSync(conn.NewInbox())
	if err != nil {
		return err
	}
	defer inbox.Unsubscribe() //nolint:errcheck // It fails only with the connection.
	order, err := orderFor(inbox.Subject)
	if err != nil {
		return err
	}
	answer, err := fromConsumer(ctx, func(ctx context.Context) (*nats.Msg, error) {
		return conn.RequestWithContext(ctx, subject, order)
	})
	if err != nil {
		return err
	} else if len(answer.Data) > 0 {
		return Refused(answer.Data)
	}
	for {
		message, err := fromConsumer(ctx, inbox.NextMsgWithContext)
		if err != nil {
			return err
		}
		var news schema.RehearsalNews
		if err := json.Unmarshal(message.Data, &news); err != nil {
			return err
		}
		if err := hear(news); err != nil || news.Last {
			return err
		}
		if err := message.Respond(nil); err != nil {
			return err
		}
	}
}

func fromConsumer(ctx context.Context, await func(context.Context) (*nats.Msg, error)) (*nats.Msg, error) {
	patience, cancel := context.WithTimeout(ctx, dryRunSilence)
	defer cancel()
	message, err := await(patience)
	switch {
	case errors.Is(err, nats.ErrNoResponders):
		return nil, Refused("no consumer is running, and this run needs one")
	case err != nil && patience.Err() != nil && ctx.Err() == nil:
		return nil, fmt.Errorf("the consumer has sent nothing for %v", dryRunSilence)
	}
	return message, err
}
