package main

import (
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/nats-io/nats.go/jetstream"
)

//go:embed node/consumer.mjs node/package.json node/package-lock.json
var nodeFiles embed.FS

const nodeStream = "bench"

// runNode drains a stream of one document a message. Its rate leaves out the start of Node, which ours does not.
func (d drain) runNode(ctx context.Context, r *rig, count int) (cost, error) {
	dir := filepath.Join(r.dir, "node")
	if err := steps(
		func() error { return installNode(ctx, dir) },
		func() error { return d.fillNodeStream(ctx, r.JetStream, count) },
	); err != nil {
		return cost{}, err
	}
	var report struct{ Handled, Seconds float64 }
	baseline, err := meter(ctx, count, func() error {
		node := exec.CommandContext(ctx, "node", "consumer.mjs")
		node.Dir, node.Stderr = dir, os.Stderr
		node.Env = append(os.Environ(), "NATS_URL="+r.NATS.URL, "NATS_TOKEN="+r.NATS.Token,
			"STREAM="+nodeStream, "COUNT="+strconv.Itoa(count), "HANDLER="+d.code)
		output, err := node.Output()
		if err != nil {
			return fmt.Errorf("run the Node consumer: %w", err)
		}
		return json.Unmarshal(output, &report)
	})
	baseline.Rate = report.Handled / report.Seconds
	return baseline, err
}

func installNode(ctx context.Context, dir string) error {
	files, err := fs.Sub(nodeFiles, "node")
	if err == nil {
		err = os.CopyFS(dir, files)
	}
	if err != nil {
		return err
	}
	install := exec.CommandContext(ctx, "npm", "ci", "--omit=dev", "--prefer-offline", "--no-audit", "--no-fund")
	install.Dir = dir
	if output, err := install.CombinedOutput(); err != nil {
		return fmt.Errorf("install the Node consumer's packages, for which npm is needed: %w\n%s", err, output)
	}
	return nil
}

func (d drain) fillNodeStream(ctx context.Context, js jetstream.JetStream, count int) error {
	stream, err := js.CreateStream(ctx, jetstream.StreamConfig{Name: nodeStream, Subjects: []string{nodeStream}})
	if err != nil {
		return err
	}
	for n := range count {
		if _, err := js.PublishAsync(nodeStream, document(n, d.size)); err != nil {
			return err
		}
		if n%4096 == 0 || n == count-1 {
			<-js.PublishAsyncComplete()
		}
	}
	info, err := stream.Info(ctx)
	if err == nil && info.State.Msgs != uint64(count) {
		err = fmt.Errorf("the baseline's stream holds %d of %d messages", info.State.Msgs, count)
	}
	return err
}
