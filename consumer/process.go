package consumer

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/nats-io/nats.go/jetstream"

	"millrace/internal/store"
)

// A worker is this executable, run with workerVariable set. Its standard input
// brings a startOrder and later a stopOrder, a line each; if it closes, the parent has died.
// Its standard output is the slate. If it fails, its standard error ends with a line that starts with lastWords.
const (
	workerVariable = "MILLRACE_WORKER"
	stopOrder      = "stop\n"
	lastWords      = "worker stopped: "
	// exitFailed and exitHung differ from the status of a fatal error in Go, which is 2.
	exitFailed, exitHung = 1, 3
)

const (
	// A worker's heap is mostly short-lived, so it collects late, until it has half of its memory.
	gcPercent = 200
	// maxStack ends a built-in's endless recursion sooner than Go's own 1 GB would.
	maxStack = 256 << 20
)

type startOrder[O, C any] struct {
	Job         string
	Order       O
	Connections C
	// MemoryLimit is in bytes.
	MemoryLimit uint64
}

// child is what a job is given in its process.
type child struct {
	js          jetstream.JetStream
	store       store.Store
	slate       *slate
	memoryLimit uint64
	// answer follows the slate in its file, which needs no disk on Linux.
	answer io.Writer
	// world is set in an offline job, which has neither js nor store.
	world World
}

// RunWorkerIfAsked never returns in a process that a Consumer started. Any
// executable that runs a Consumer must call it first.
func RunWorkerIfAsked[C any](connect func(C) (jetstream.JetStream, store.Store, error)) {
	if os.Getenv(workerVariable) == "" {
		return
	}
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, nil)))
	if err := workerMain(connect); err != nil {
		fmt.Fprintln(os.Stderr, lastWords+strings.ReplaceAll(err.Error(), "\n", ": "))
		os.Exit(exitFailed)
	}
	os.Exit(0)
}

func workerMain[C any](connect func(C) (jetstream.JetStream, store.Store, error)) error {
	// A terminal or a service manager signals the whole group. The parent orders the stop.
	signal.Ignore(os.Interrupt, syscall.SIGTERM)
	orders := bufio.NewReader(os.Stdin)
	var start startOrder[json.RawMessage, *C]
	line, err := orders.ReadBytes('\n')
	if err = errors.Join(err, json.Unmarshal(line, &start)); err != nil {
		return fmt.Errorf("%s is set, but no consumer sent a function to run: %w", workerVariable, err)
	}
	run := jobs[start.Job]
	if run == nil {
		return fmt.Errorf("the executable has been replaced by one without the job %q: restart the server", start.Job)
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(int64(start.MemoryLimit / 2))
	}
	debug.SetMaxStack(maxStack)
	waitTurns()
	wanted, stop := context.WithCancel(context.Background())
	defer stop()
	go func() {
		for {
			if _, err := orders.ReadBytes('\n'); err != nil {
				os.Exit(exitFailed)
			}
			stop()
		}
	}()
	p := &child{memoryLimit: start.MemoryLimit, answer: io.NewOffsetWriter(os.Stdout, int64(slateBytes))}
	if p.slate, err = mapSlate(os.Stdout); err != nil {
		return err
	}
	os.Stdout = os.Stderr
	if start.Connections != nil {
		if p.js, p.store, err = connect(*start.Connections); err != nil {
			return err
		}
	}
	return run(wanted, p, start.Order)
}
