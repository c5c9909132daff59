// Package applog keeps what a function's handlers log, in a JetStream stream of its own.
package applog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"millrace/internal/eventlog"
	"millrace/internal/tasks"
)

const (
	timeLayout = "2006-01-02T15:04:05.000-07:00"
	// maxLine cuts a line that a message could not hold.
	maxLine = 256 << 10
	// Lines gather for linger, and under steady logging for rest too: a message costs as much as an event.
	linger, rest = 10 * time.Millisecond, 40 * time.Millisecond
	// maxWaiting is how much may wait for JetStream before Print does too.
	maxWaiting = 4 << 20
)

func streamName(function string) string { return "millrace_applog_" + function }
func subject(function string) string    { return "millrace.applog." + function }

// Writer batches lines into messages. It is safe for concurrent use.
type Writer struct {
	js       jetstream.JetStream
	function string
	maxBytes uint64
	printed  tasks.Signal

	// storing is held while lines are sent, which keeps them in order.
	storing sync.Mutex
	// unchecked is how much has been stored since the stream's size was checked.
	unchecked uint64

	mu      sync.Mutex
	waiting []byte
	// stamp is the printed time of stampedAt, in milliseconds.
	stamp     []byte
	stampedAt int64
}

// NewWriter keeps about maxBytes of lines for the function with this id.
func NewWriter(js jetstream.JetStream, function string, maxBytes uint64) *Writer {
	return &Writer{js: js, function: function, maxBytes: maxBytes, unchecked: maxBytes, printed: tasks.NewSignal()}
}

// Print adds a line, which must hold no line break.
func (w *Writer) Print(ctx context.Context, text []byte) {
	w.mu.Lock()
	if now := time.Now(); now.UnixMilli() != w.stampedAt {
		w.stamp, w.stampedAt = append(now.AppendFormat(w.stamp[:0], timeLayout), " [INFO] "...), now.UnixMilli()
	}
	w.waiting = append(w.waiting, w.stamp...)
	if len(text) > maxLine {
		w.waiting = fmt.Appendf(w.waiting, "%s... (%d bytes)\n", bytes.ToValidUTF8(text[:maxLine], nil), len(text))
	} else {
		w.waiting = append(append(w.waiting, text...), '\n')
	}
	full := len(w.waiting) > maxWaiting
	w.mu.Unlock()
	w.printed.Raise()
	if full {
		_ = tasks.Retry(ctx, func(error) {}, func() error { return w.Flush(ctx) }) // Run reports the failure.
	}
}

// Run stores lines as they come, until ctx ends.
func (w *Writer) Run(ctx context.Context, failed func(error)) {
	for w.printed.Wait(ctx) == nil && tasks.Sleep(ctx, linger) == nil {
		_ = tasks.Retry(ctx, failed, func() error { return w.Flush(ctx) })
		_ = tasks.Sleep(ctx, rest) // The next wait sees the end of ctx.
	}
}

// Flush returns once every line printed so far is stored.
func (w *Writer) Flush(ctx context.Context) error {
	w.storing.Lock()
	defer w.storing.Unlock()
	w.mu.Lock()
	lines := w.waiting
	w.waiting = nil
	w.mu.Unlock()
	for len(lines) > 0 {
		batch := lines[:min(len(lines), eventlog.MessageLimit(w.js))]
		if end := bytes.LastIndexByte(batch, '\n'); end >= 0 {
			batch = batch[:end+1]
		}
		if err := w.store(ctx, batch); err != nil {
			w.mu.Lock()
			w.waiting = append(lines, w.waiting...)
			w.mu.Unlock()
			return fmt.Errorf("store log lines: %w", err)
		}
		lines = lines[len(batch):]
	}
	return nil
}

func (w *Writer) store(ctx context.Context, batch []byte) error {
	if w.unchecked >= w.maxBytes/10 {
		if err := w.makeRoom(ctx); err != nil {
			return err
		}
		w.unchecked = 0
	}
	w.unchecked += uint64(len(batch))
	_, err := w.js.Publish(ctx, subject(w.function), batch)
	if err != nil {
		w.unchecked = w.maxBytes
	}
	return err
}

// makeRoom creates the stream, or drops its oldest lines. A limit on the stream
// itself would reserve that much of JetStream's disk for every function.
func (w *Writer) makeRoom(ctx context.Context) error {
	stream, err := create(ctx, w.js, w.function)
	if err != nil {
		return err
	}
	return shrink(ctx, stream, w.maxBytes)
}

// Shrink drops a function's oldest lines until about size bytes are left, and returns how many are.
func Shrink(ctx context.Context, js jetstream.JetStream, function string, size uint64) (uint64, error) {
	stream, err := js.Stream(ctx, streamName(function))
	if err == nil {
		err = shrink(ctx, stream, size)
	}
	if err == nil {
		_, err = stream.Info(ctx)
	}
	if err != nil {
		return 0, fmt.Errorf("drop log lines: %w", err)
	}
	return stream.CachedInfo().State.Bytes, nil
}

// shrink takes messages to be of one size, and keeps the newest.
func shrink(ctx context.Context, stream jetstream.Stream, size uint64) error {
	state := stream.CachedInfo().State
	if state.Bytes <= size {
		return nil
	}
	keep := float64(state.Msgs) * float64(size) / float64(state.Bytes)
	return stream.Purge(ctx, jetstream.WithPurgeKeep(max(uint64(keep), 1)))
}

func create(ctx context.Context, js jetstream.JetStream, function string) (jetstream.Stream, error) {
	stream, err := js.Stream(ctx, streamName(function))
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return js.CreateStream(ctx, jetstream.StreamConfig{Name: streamName(function), Subjects: []string{subject(function)}})
	}
	return stream, err
}
