package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"millrace/internal/cli/clitest"
)

// startDev runs dev as a process of its own, and returns once it is ready.
func startDev(t *testing.T, dir string) *os.Process {
	t.Helper()
	dev := exec.Command(os.Args[0], "dev", "--dir", dir, "--listen", "127.0.0.1:0", "--kv-listen", "127.0.0.1:0")
	dev.Env, dev.Stderr = append(os.Environ(), asCommand+"=1"), t.Output()
	output, err := dev.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, dev.Start())
	t.Cleanup(func() {
		_ = dev.Process.Kill()
		// Workers share the standard error, so this also proves that they died with their parent.
		_ = dev.Wait()
	})
	lines := bufio.NewScanner(output)
	for lines.Scan() && !strings.HasPrefix(lines.Text(), "Ready.") {
	}
	require.Contains(t, lines.Text(), "Ready.")
	go io.Copy(io.Discard, output) //nolint:errcheck // It ends with the process.
	return dev.Process
}

func TestKillingDevInABackfillLosesNothing(t *testing.T) {
	const count = 30000
	shell := clitest.New(t)
	dev := startDev(t, shell.Dir)
	var documents strings.Builder
	for i := range count {
		fmt.Fprintf(&documents, `{"id":"doc%d","doc":{"n":%d,"padding":"%0500d"}}`+"\n", i, i, 0)
	}
	files := t.TempDir()
	for name, text := range map[string]string{"documents.jsonl": documents.String(), "f.json": `{"appname": "f",
		"appcode": "function OnUpdate(doc, meta) { for (let i = 0; i < 1000; i++); doc.done = true; dst[meta.id] = doc; src[meta.id] = doc; }",
		"depcfg": {"source_bucket": "in", "metadata_bucket": "meta", "buckets": [
			{"alias": "src", "bucket_name": "in", "access": "rw"}, {"alias": "dst", "bucket_name": "out", "access": "rw"}]}}`,
	} {
		require.NoError(t, os.WriteFile(filepath.Join(files, name), []byte(text), 0o600))
	}
	shell.Run("keyspace", "create", "in", "out", "meta")
	shell.Run("doc", "load", "in", filepath.Join(files, "documents.jsonl"))
	shell.Run("function", "import", filepath.Join(files, "f.json"))
	shell.Run("function", "deploy", "f")

	// A lane backfills its partitions in order, so this one is well under way and the last is not.
	keyIn := func(partition uint16) string {
		for i := 0; ; i++ {
			if key := fmt.Sprint("doc", i); partitionOf(key) == partition {
				return key
			}
		}
	}
	require.Eventually(t, func() bool { return shell.Try("", "doc", "get", "out", keyIn(300)).Status == 0 }, patience, 2*time.Millisecond)
	last := shell.Try("", "doc", "get", "out", keyIn(1023))
	require.NoError(t, dev.Kill())
	require.NotZero(t, last.Status, "the kill must fall inside the backfill")

	startDev(t, shell.Dir)
	shell.Run("function", "wait", "f")
	for _, keyspace := range []string{"in", "out"} {
		require.Equal(t, count, strings.Count(shell.Run("doc", "dump", keyspace), `"done":true`), keyspace)
	}
}
