package main

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"millrace/internal/tasks"
)

//go:embed bento.yaml
var bentoConfig []byte

// bentoWarmUp is how many events pass before Bento is timed, at most.
const bentoWarmUp = 10_000

// bento is a peer that runs goja too. It parses in Go and hands the handler a map, which is its fastest way.
type bento struct {
	*rig
	program string
}

const bentoCall = `OnUpdate(bento.v0_msg_as_structured(), {id: bento.v0_msg_get_meta("nats_subject")})`

// drain's rate leaves out Bento's start and warm-up. Ours leaves out nothing.
func (b bento) drain(ctx context.Context, code string, count int) (cost, error) {
	var span stretch
	baseline, err := meter(ctx, count, func() error {
		_, err := b.run(ctx, code+";"+bentoCall, peerStream, "drop", count, func(acked int) {
			if acked >= min(bentoWarmUp, count/10) && acked < count {
				span.reach(acked)
			}
		})
		return err
	})
	if err == nil {
		baseline.Rate, err = span.rate()
	}
	return baseline, err
}

func (b bento) sample(ctx context.Context, code string) ([]byte, error) {
	return b.run(ctx, code+";bento.v0_msg_set_structured("+bentoCall+")", sampleStream, "stdout", sampleCount, func(int) {})
}

// run tells progress how many messages are acknowledged, until that is count, and returns Bento's output.
func (b bento) run(ctx context.Context, script, stream, output string, count int, progress func(acked int)) ([]byte, error) {
	if err := errors.Join(
		os.WriteFile(filepath.Join(b.dir, "bento.yaml"), bentoConfig, 0o600),
		os.WriteFile(filepath.Join(b.dir, "handler.js"), []byte("(function () {"+script+"})();"), 0o600),
	); err != nil {
		return nil, err
	}
	var printed, log bytes.Buffer
	ctx, stop := background(ctx, func(ctx context.Context) *exec.Cmd {
		command := exec.CommandContext(ctx, b.program, "-c", "bento.yaml")
		command.Dir, command.Stdout, command.Stderr = b.dir, &printed, &log
		command.Env = []string{"GOGC=800", "BENTO_USE_NUMBER=false", "BENCH_STREAM=" + stream, "BENCH_OUTPUT=" + output,
			"BENCH_URL=" + strings.Replace(b.NATS.URL, "://", "://"+b.NATS.Token+"@", 1)}
		return command
	})
	var err error
	for acked := 0; acked < count && err == nil; progress(acked) {
		if err = tasks.Sleep(ctx, 100*time.Millisecond); err == nil {
			acked, err = b.acked(ctx, stream)
		}
	}
	stop()
	// A message whose script throws is acknowledged too, and logged.
	if err != nil || log.Len() > 0 || output == "drop" && printed.Len() > 0 {
		return nil, errors.Join(fmt.Errorf("the baseline failed:\n%.2000s%.2000s", &log, &printed), err)
	}
	return printed.Bytes(), nil
}

func (b bento) acked(ctx context.Context, stream string) (int, error) {
	consumer, err := b.JetStream.PushConsumer(ctx, stream, "bento")
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	info := consumer.CachedInfo()
	return int(info.Delivered.Stream) - info.NumAckPending, nil
}
