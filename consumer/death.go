package consumer

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
)

// death is why a worker process ended, and what it was doing.
type death struct {
	kind    deathKind
	cause   string
	phase   phase
	running map[eventID]state
}

type deathKind int

const (
	// external says nothing of the function: a signal, a lapsed lease, a lost connection.
	external deathKind = iota
	outOfMemory
	// fatalError is one of Go's, which nothing can catch.
	fatalError
	hang
)

func (d *death) Error() string { return "the worker process ended: " + d.cause }

// byEvents reports whether an event may be to blame.
func (d *death) byEvents() bool { return len(d.running) > 0 }

func stillborn(err error) *death { return &death{cause: "it could not be started: " + err.Error()} }

// examine takes the line that stderrFilter kept.
func examine(process *os.ProcessState, tooLarge bool, limit uint64, last string, slate *slate) *death {
	d := &death{cause: process.String(), phase: phase(slate.phase.Load()), running: slate.read()}
	own, failed := strings.CutPrefix(last, lastWords)
	switch {
	case process.ExitCode() == exitHung:
		d.kind, d.cause = hang, "it ran past its timeout inside a built-in that cannot be interrupted"
	case failed:
		d.cause = own
	case tooLarge || isRefusedMemory(last):
		d.kind, d.cause = outOfMemory, fmt.Sprintf("it needed more than %d MiB of memory; use less, or raise memory_limit", limit>>20)
	case isStackOverflow(last):
		d.kind, d.cause = fatalError, "a built-in overflowed the stack, on a value that is cyclic or nested too deeply"
	case last != "":
		d.kind, d.cause = fatalError, last
	}
	return d
}

func isStackOverflow(line string) bool {
	return strings.HasPrefix(line, "runtime: goroutine stack exceeds")
}

func isRefusedMemory(line string) bool {
	return (strings.HasPrefix(line, "runtime: ") || strings.HasPrefix(line, "fatal error: ")) &&
		(strings.Contains(line, "out of memory") || strings.Contains(line, "cannot allocate memory"))
}

// stderrFilter passes a worker's standard error on, and keeps the line that says why it is dying.
// It drops the goroutine dump after a death that a handler can cause, but not after a bug of ours.
type stderrFilter struct {
	out     io.Writer
	partial []byte
	last    string
	muted   bool
}

func (f *stderrFilter) Write(data []byte) (int, error) {
	f.partial = append(f.partial, data...)
	end := bytes.LastIndexByte(f.partial, '\n') + 1
	for line := range strings.Lines(string(f.partial[:end])) {
		if f.last == "" {
			f.muted = strings.HasPrefix(line, lastWords) || isStackOverflow(line) || isRefusedMemory(line)
			if f.muted || strings.HasPrefix(line, "fatal error: ") || strings.HasPrefix(line, "panic: ") {
				f.last = strings.TrimSpace(line)
			}
		}
		if !f.muted {
			_, _ = io.WriteString(f.out, line) // A worker outlives the loss of its log.
		}
	}
	f.partial = f.partial[end:]
	return len(data), nil
}
