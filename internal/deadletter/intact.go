package deadletter

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go/jetstream"

	"millrace/schema"
)

// ErrLost means that a server has come back without a letter that it had acknowledged.
var ErrLost = errors.New("NATS has lost recent dead letters, so their events must run again")

// receipt is the last letter that a Store has added, and how often its connection had been made anew by then.
type receipt struct {
	schema.LetterRef
	reconnects uint64
}

// Intact returns ErrLost if a power cut has taken letters that this Store added. It asks only after a reconnect.
func (s *Store) Intact(ctx context.Context) error {
	conn, last := s.js.Conn(), s.last.Load()
	if last == nil {
		return nil
	}
	reconnects := conn.Stats().Reconnects
	if reconnects == last.reconnects && conn.IsConnected() {
		return nil
	}
	stream, err := s.stream(ctx)
	if err != nil {
		return err
	} else if stream == nil || stream.CachedInfo().State.LastSeq < last.Seq {
		return ErrLost
	}
	// One that is missing from within the stream has been dropped. Subjects differ between Stores.
	found, err := stream.GetMsg(ctx, last.Seq)
	if err == nil && found.Subject != last.Subject {
		return ErrLost
	} else if err != nil && !errors.Is(err, jetstream.ErrMsgNotFound) {
		return err
	}
	s.last.CompareAndSwap(last, &receipt{last.LetterRef, reconnects})
	return nil
}
