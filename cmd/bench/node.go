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
	"slices"
	"strconv"
)

//go:embed node/consumer.mjs node/package.json node/package-lock.json
var nodeFiles embed.FS

// node is a hand-written pull consumer.
type node struct{ *rig }

func (n node) folder() string { return filepath.Join(n.dir, "node") }

// drain needs sample to have run. Its rate leaves out the start of Node, which ours does not.
func (n node) drain(ctx context.Context, code string, count int) (cost, error) {
	var report struct{ Handled, Seconds float64 }
	baseline, err := meter(ctx, count, func() error {
		output, err := n.run(ctx, code, count, "STREAM="+peerStream, "SHOW=")
		if err != nil {
			return err
		}
		return json.Unmarshal(output, &report)
	})
	baseline.Rate = report.Handled / report.Seconds
	return baseline, err
}

func (n node) sample(ctx context.Context, code string) ([]byte, error) {
	if err := installNode(ctx, n.folder()); err != nil {
		return nil, err
	}
	return n.run(ctx, code, sampleCount, "STREAM="+sampleStream, "SHOW=results")
}

func (n node) run(ctx context.Context, code string, count int, settings ...string) ([]byte, error) {
	command := exec.CommandContext(ctx, "node", "consumer.mjs")
	command.Dir, command.Stderr = n.folder(), os.Stderr
	command.Env = slices.Concat(os.Environ(), settings,
		[]string{"NATS_URL=" + n.NATS.URL, "NATS_TOKEN=" + n.NATS.Token, "COUNT=" + strconv.Itoa(count), "HANDLER=" + code})
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("run the Node consumer: %w", err)
	}
	return output, nil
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
