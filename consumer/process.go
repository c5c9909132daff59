package consumer

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/nats-io/nats.go/jetstream"

	"millrace/internal/store"
)

// A worker is this executable, run with workerVariable set. Its standard input
// brings a startOrder and later a stopOrder, a line each; if it closes, the parent has died.
const (
	workerVariable = "MILLRACE_WORKER"
	stopOrder      = "stop\n"
)

// A worker's heap is mostly short-lived, so it collects late, until memory gets tight.
const gcPercent, memoryLimit = 200, 512 << 20

type assignment struct {
	FunctionKey string
	Deployment  string
	Run         int
	Worker      string
}

type startOrder[C any] struct {
	Assignment  assignment
	Connections C
}

// RunWorkerIfAsked never returns in a process that a Consumer started. Any
// executable that runs a Consumer must call it first.
func RunWorkerIfAsked[C any](connect func(C) (jetstream.JetStream, store.Store, error)) {
	if os.Getenv(workerVariable) == "" {
		return
	}
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, nil)))
	if err := workerMain(connect); err != nil {
		slog.Error("worker stopped", "arguments", os.Args[1:], "error", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func workerMain[C any](connect func(C) (jetstream.JetStream, store.Store, error)) error {
	// A terminal or a service manager signals the whole group. The parent orders the stop.
	signal.Ignore(os.Interrupt, syscall.SIGTERM)
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(memoryLimit)
	}
	orders := bufio.NewReader(os.Stdin)
	var start startOrder[C]
	line, err := orders.ReadBytes('\n')
	if err = errors.Join(err, json.Unmarshal(line, &start)); err != nil {
		return fmt.Errorf("%s is set, but no consumer sent a function to run: %w", workerVariable, err)
	}
	wanted, stop := context.WithCancel(context.Background())
	defer stop()
	go func() {
		for {
			if _, err := orders.ReadBytes('\n'); err != nil {
				os.Exit(1)
			}
			stop()
		}
	}()
	js, stores, err := connect(start.Connections)
	if err != nil {
		return err
	}
	return runWorker(wanted, start.Assignment, js, stores)
}
