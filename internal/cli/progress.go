package cli

import (
	"context"
	"io"
	"os"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"millrace/internal/api/wire"
	"millrace/internal/client"
	"millrace/schema"
)

// progressPoll is about how often a function's checkpoints move.
const progressPoll = time.Second

// meter is a line of progress on a terminal, which leaves no trace.
type meter struct {
	display *mpb.Progress
	bar     *mpb.Bar
	label   string
	format  func(int64) string
}

// metered gives work a meter, or nil unless standard error is a terminal. Notes print above it meanwhile.
func (a *app) metered(label string, format func(int64) string, work func(*meter) error) error {
	if !isTerminalFile(a.Stderr) {
		return work(nil)
	}
	m, plain := &meter{display: mpb.New(mpb.WithOutput(a.Stderr), mpb.WithWidth(24)), label: label, format: format}, a.Stderr
	a.Stderr = m.display
	defer func() {
		m.clear()
		m.display.Wait()
		a.Stderr = plain
	}()
	return work(m)
}

func (m *meter) clear() {
	if m.bar != nil {
		m.bar.Abort(true)
	}
}

// aim starts the line anew. With a total of 0 it only counts.
func (m *meter) aim(total int64) {
	m.clear()
	label := mpb.PrependDecorators(decor.Name(m.label))
	count := decor.Any(func(s decor.Statistics) string { return m.format(s.Current) })
	if total == 0 {
		m.bar = m.display.AddSpinner(0, label, mpb.BarWidth(1), mpb.AppendDecorators(count))
		return
	}
	// A bar that is made with its total would stay on the screen once it is full.
	m.bar = m.display.AddBar(0, label, mpb.AppendDecorators(decor.NewPercentage("%d  "), count,
		decor.Name(" of "+m.format(total)), timeLeft()))
	m.bar.SetTotal(total, false)
}

// timeLeft is empty while there is nothing to go by.
func timeLeft() decor.Decorator {
	estimate := decor.AverageETA(decor.ET_STYLE_GO)
	return decor.Any(func(s decor.Statistics) string {
		if left, _ := estimate.Decor(s); left != "0s" {
			return ", about " + left + " left"
		}
		return ""
	})
}

// Write counts the bytes that pass.
func (m *meter) Write(passed []byte) (int, error) {
	m.bar.IncrBy(len(passed))
	return len(passed), nil
}

// load shows how much of its input has been sent, unless that is being typed.
func (a *app) load(ctx context.Context, server *client.Client, keyspace string, input io.Reader) (count int, err error) {
	err = a.metered("Loading", func(n int64) string { return humanize.IBytes(uint64(n)) }, func(m *meter) error {
		if m != nil && !isTerminalFile(input) {
			m.aim(sizeOf(input))
			input = io.TeeReader(input, m)
		}
		count, err = server.Load(ctx, keyspace, io.NopCloser(input))
		return err
	})
	return count, err
}

// sizeOf is 0 for a pipe.
func sizeOf(input io.Reader) int64 {
	if file, ok := input.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return info.Size()
		}
	}
	return 0
}

// wait is Client.Wait, with the function's progress.
func (a *app) wait(server *client.Client, ctx context.Context, name string) error { //nolint:revive // The shape of a method.
	return a.metered(name, humanize.Comma, func(m *meter) error {
		if m != nil {
			waiting, stop := context.WithCancel(ctx)
			var following sync.WaitGroup
			defer following.Wait()
			defer stop()
			following.Go(func() { m.follow(waiting, server, name) })
		}
		return server.Wait(ctx, name)
	})
}

// follow passes over a failure, which the wait itself will meet.
func (m *meter) follow(ctx context.Context, server *client.Client, name string) {
	var first *reading
	for counting := false; ctx.Err() == nil; {
		if stats, err := server.Stats(ctx, name); err == nil && stats.Remaining != nil {
			now := readingOf(stats)
			if first == nil {
				first = &now
				m.aim(now.backlog)
			}
			done := now.since(*first)
			if !counting && done >= first.backlog {
				// The backlog was no measure of the work, as with a table's copy.
				counting = true
				m.aim(0)
			}
			m.bar.SetCurrent(done)
		}
		select {
		case <-ctx.Done():
		case <-time.After(progressPoll):
		}
	}
}

type reading struct{ backlog, handled int64 }

func readingOf(stats wire.Stats) reading {
	counted := stats.Execution
	return reading{int64(stats.Remaining.Backlog),
		int64(counted[schema.UpdateSuccess] + counted[schema.UpdateFailure] + counted[schema.DeleteSuccess] + counted[schema.DeleteFailure])}
}

// since returns how much of an earlier backlog is done. Neither measure is enough alone: a function's
// write-backs refill its backlog, and one event can stand for many seqnos.
func (r reading) since(first reading) int64 {
	return max(first.backlog-r.backlog, r.handled-first.handled, 0)
}
