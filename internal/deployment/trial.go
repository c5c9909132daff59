package deployment

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/nats-io/nats.go"

	"millrace/schema"
)

// debugPatience is more than a debugger takes over a command.
const debugPatience = 10 * time.Second

// ErrNoSession means that no debugger takes commands on a subject.
var ErrNoSession = errors.New("the debugger has ended")

// Trial is DryRun for one event.
func (m *Manager) Trial(ctx context.Context, trial schema.Trial, hear func(schema.RehearsalNews) error) error {
	subject := schema.TrySubject
	if trial.Debug != nil {
		subject = schema.DebugSubject
	}
	return m.rehearse(ctx, subject, hear, func(inbox string) ([]byte, error) {
		trial.Inbox = inbox
		return schema.EncodeRecord(trial)
	})
}

// Debug gives a command to the trial that has that subject as its Commands.
func (m *Manager) Debug(ctx context.Context, subject string, command schema.DebugCommand) (reply schema.DebugReply, err error) {
	encoded, err := schema.EncodeRecord(command)
	if err != nil {
		return reply, err
	}
	ctx, cancel := context.WithTimeout(ctx, debugPatience)
	defer cancel()
	answer, err := m.JetStream.Conn().RequestWithContext(ctx, subject, encoded)
	if errors.Is(err, nats.ErrNoResponders) || errors.Is(err, context.DeadlineExceeded) {
		return reply, ErrNoSession
	} else if err != nil {
		return reply, err
	}
	return reply, json.Unmarshal(answer.Data, &reply)
}
