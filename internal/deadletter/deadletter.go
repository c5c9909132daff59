// Package deadletter keeps the events whose handlers failed, in a JetStream stream per function.
//
// A letter's change is stored as a frame, on a subject of its own, and the rest of
// the letter as a record in a header of the frame's last message.
package deadletter

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"millrace/internal/broker"
	"millrace/internal/eventlog"
	"millrace/schema"
)

const (
	letterHeader = "Millrace-Dead-Letter"
	// maxText cuts an error or a stack, so that the record fits in a header however it is escaped.
	maxText = 4 << 10
	// maxBytes is the size at which a function's store takes no more letters.
	maxBytes = 1 << 30
)

// ErrFull holds the function: no failed event may be dropped.
var ErrFull = errors.New("the dead-letter store has reached 1 GiB")

// Store is one function's dead letters. It is safe for concurrent use.
type Store struct {
	js           jetstream.JetStream
	name, prefix string

	mu sync.Mutex
	// room is how much can be added before the stream's size is asked again.
	room int
}

// Open returns the store of the function with this id. Its stream is made on first use.
func Open(js jetstream.JetStream, function string) *Store {
	return &Store{js: js, name: "millrace_dead_" + function, prefix: "millrace.dead." + function + "."}
}

// Add returns once the letter is stored.
func (s *Store) Add(ctx context.Context, letter schema.DeadLetter) error {
	if err := s.reserve(ctx, letter.Change.Size()+len(letter.Error)+len(letter.Stack)); err != nil {
		return fmt.Errorf("store dead letter: %w", err)
	}
	letter.Error, letter.Stack, letter.SourceLine = cut(letter.Error), cut(letter.Stack), cut(letter.SourceLine)
	record, err := schema.EncodeRecord(letter)
	if err != nil {
		return err
	}
	change := letter.Change
	change.SnapStart, change.SnapEnd = change.Seq, change.Seq
	frame := schema.Frame{Span: schema.Span{Partition: change.Partition}, Changes: []schema.Change{change}}
	// The key counts too: deletions that repair a failover have neither seqno nor CAS.
	event := sha256.Sum256(fmt.Appendf(nil, "%s %d %d %d %s", letter.Deployment, change.Collection.ID, change.Seq, change.CAS, change.Key))
	subject := fmt.Sprintf("%s%x", s.prefix, event[:16])
	parts := frame.Encode(eventlog.MessageLimit(s.js))
	for i, part := range parts {
		message := &nats.Msg{Subject: subject, Data: part, Header: nats.Header{}}
		if i == 0 {
			// An event that fails again after a crash replaces its earlier letter.
			message.Header.Set(jetstream.MsgRollup, jetstream.MsgRollupSubject)
		}
		if i == len(parts)-1 {
			message.Header.Set(letterHeader, string(record))
		}
		if _, err := s.js.PublishMsg(ctx, message); err != nil {
			return fmt.Errorf("store dead letter: %w", err)
		}
	}
	return nil
}

func cut(text string) string { return strings.ToValidUTF8(text[:min(len(text), maxText)], "") }

func (s *Store) reserve(ctx context.Context, size int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.room <= 0 {
		stream, err := s.js.CreateStream(ctx, jetstream.StreamConfig{Name: s.name, Subjects: []string{s.prefix + "*"}, AllowRollup: true})
		if err != nil {
			return err
		}
		if s.room = min(maxBytes-int(stream.CachedInfo().State.Bytes), maxBytes/100); s.room <= 0 {
			return ErrFull
		}
	}
	s.room -= size
	return nil
}

// Each visits the letters stored so far, oldest first.
func (s *Store) Each(ctx context.Context, visit func(*schema.DeadLetter) error) error {
	stream, err := s.js.Stream(ctx, s.name)
	if errors.Is(err, jetstream.ErrStreamNotFound) || err == nil && stream.CachedInfo().State.Msgs == 0 {
		return nil
	} else if err != nil {
		return fmt.Errorf("read dead letters: %w", err)
	}
	messages, err := broker.MessagesAfter(ctx, stream, 0, 64)
	if err != nil {
		return fmt.Errorf("read dead letters: %w", err)
	}
	defer messages.Stop()
	var frames schema.Assembler
	for {
		message, err := messages.Next(jetstream.NextContext(ctx))
		if err != nil {
			return fmt.Errorf("read dead letters: %w", err)
		}
		if err := deliver(&frames, message, visit); err != nil {
			return err
		}
		about, err := message.Metadata()
		if err != nil || about.NumPending == 0 || about.Sequence.Stream >= stream.CachedInfo().State.LastSeq {
			return err
		}
	}
}

func deliver(frames *schema.Assembler, message jetstream.Msg, visit func(*schema.DeadLetter) error) error {
	frame, err := frames.Add(message.Subject(), message.Data())
	if err != nil || frame == nil || len(frame.Changes) == 0 {
		return err
	}
	letter, err := schema.DecodeRecord[schema.DeadLetter]([]byte(message.Headers().Get(letterHeader)))
	if err != nil {
		return err
	}
	letter.Change = frame.Changes[0]
	return visit(&letter)
}

// Delete removes every letter.
func (s *Store) Delete(ctx context.Context) error {
	return broker.DeleteStream(ctx, s.js, s.name)
}
