package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"millrace/internal/tasks"
)

//go:embed conduit.yaml
var conduitPipeline []byte

var (
	conduitListening = regexp.MustCompile(`"address":"([^"]+)".*http API started`)
	conduitFailure   = regexp.MustCompile(`.*"level":"(error|fatal)".*`)
	conduitCounter   = regexp.MustCompile(`(?m)^conduit_connector_bytes_count\{.*type="destination".*\} (\S+)$`)
)

// conduit is the baseline of postgres-wal.
type conduit struct {
	*database
	program, dir string
}

func (c conduit) logPath() string { return filepath.Join(c.dir, "conduit.log") }

func (c conduit) makeSlot(ctx context.Context) error {
	return c.exec(ctx, "SELECT pg_create_logical_replication_slot('conduit', 'pgoutput')")
}

// sample checks what the pipeline prints for one transaction, and leaves no slot.
func (c conduit) sample(ctx context.Context) error {
	type line struct {
		Record struct{ Payload struct{ After transformed } }
	}
	var log []byte
	return steps(
		func() error { return c.exec(ctx, "CREATE PUBLICATION conduit FOR TABLE orders") },
		func() error { return c.makeSlot(ctx) },
		func() error { return c.upsert(ctx, batches(rowsAtOnce, rowSize), 1) },
		func() error { return c.run(ctx, "info", rowsAtOnce, func(int) {}) },
		func() (err error) { log, err = os.ReadFile(c.logPath()); return err },
		func() error {
			records := regexp.MustCompile(`.*"record":.*`).FindAllString(string(log), -1)
			return checkTransformed(strings.Join(records, ""), func(l *line) *transformed { return &l.Record.Payload.After })
		},
		func() error {
			return c.exec(ctx, "SELECT pg_terminate_backend(active_pid, 5000), pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = 'conduit'")
		})
}

// drain's rate leaves out Conduit's start, and its wait for the last batch to fill. Ours leaves out nothing.
func (c conduit) drain(ctx context.Context, count int) (cost, error) {
	var span stretch
	baseline, err := meter(ctx, count, func() error {
		return c.run(ctx, "trace", count, func(written int) {
			if written <= count-2*rowsAtOnce {
				span.reach(written)
			}
		})
	})
	if err == nil {
		baseline.Rate, err = span.rate()
	}
	return baseline, err
}

// run tells progress how many records the destination has written, until that is count.
func (c conduit) run(ctx context.Context, level string, count int, progress func(written int)) error {
	pipeline := filepath.Join(c.dir, "pipeline.yaml")
	log, err := os.Create(c.logPath())
	if err = errors.Join(err, os.WriteFile(pipeline, conduitPipeline, 0o600)); err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	ctx, stop := background(ctx, func(ctx context.Context) *exec.Cmd {
		command := exec.CommandContext(ctx, c.program, "run", "--pipelines.path", pipeline, "--preview.pipeline-arch-v2", "--db.type", "inmemory",
			"--api.http.address", "127.0.0.1:0", "--api.grpc.address", "127.0.0.1:0", "--log.format", "json")
		command.Dir, command.Stdout, command.Stderr = c.dir, log, log
		command.Env = []string{"GOGC=800", "BENCH_URL=" + c.url, "BENCH_LEVEL=" + level, "BENCH_CODE=" + strings.Join(strings.Fields(transformRow), " ")}
		return command
	})
	defer stop()

	for written := 0; written != count; progress(written) {
		if err = tasks.Sleep(ctx, 100*time.Millisecond); err == nil {
			written, err = c.written(ctx)
		}
		if err != nil || written > count {
			output, _ := os.ReadFile(c.logPath()) // It only adds to the message.
			return errors.Join(fmt.Errorf("the baseline wrote %d of %d records:\n%.2000s", written, count, output), err)
		}
	}
	return nil
}

// written fails if Conduit has logged an error.
func (c conduit) written(ctx context.Context) (int, error) {
	log, err := os.ReadFile(c.logPath())
	if failure := conduitFailure.Find(log); failure != nil {
		return 0, errors.New(string(failure))
	}
	address := conduitListening.FindSubmatch(log)
	if address == nil {
		return 0, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+string(address[1])+"/metrics", nil)
	if err != nil {
		return 0, err
	}
	request.Header.Set("Accept-Encoding", "identity")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer func() { _ = response.Body.Close() }()
	metrics, err := io.ReadAll(response.Body)
	counter := conduitCounter.FindSubmatch(metrics)
	if counter == nil {
		return 0, err
	}
	value, err := strconv.ParseFloat(string(counter[1]), 64)
	return int(value), err
}
