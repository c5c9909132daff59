// Package sdk runs the enrichment example with Couchbase's official SDKs as the
// application. It is a module of its own, so that millrace does not depend on them.
// Run `npm install` here before `go test`.
package sdk

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/couchbase/gocb/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const user, password = "admin", "sdk-test"

type ipRange struct {
	Type     string `json:"type"`
	Start    string `json:"ip_start"`
	End      string `json:"ip_end"`
	NumStart int    `json:"ip_num_start,omitempty"`
	NumEnd   int    `json:"ip_num_end,omitempty"`
}

var (
	plain    = ipRange{Type: "ip_country_map", Start: "7.12.60.1", End: "7.62.60.9"}
	enriched = ipRange{plain.Type, plain.Start, plain.End, 118242305, 121519113}
)

// startDev returns the sandbox's connection string.
func startDev(t *testing.T) (url string) {
	dir := t.TempDir()
	binary := filepath.Join(dir, "millrace")
	output, err := exec.Command("go", "-C", "../..", "build", "-o", binary, "./cmd/millrace").CombinedOutput()
	require.NoError(t, err, "%s", output)

	dev := exec.Command(binary, "dev", "../../examples/enrich/enrich.json",
		"--dir", filepath.Join(dir, "data"), "--listen", "127.0.0.1:0", "--kv-listen", "127.0.0.1:0")
	dev.Env, dev.Stderr = append(os.Environ(), "MILLRACE_PASSWORD="+password), t.Output()
	stdout, err := dev.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, dev.Start())
	t.Cleanup(func() {
		assert.NoError(t, dev.Process.Signal(os.Interrupt))
		_, _ = io.Copy(io.Discard, stdout)
		assert.NoError(t, dev.Wait())
	})
	printed, err := readUntilReady(stdout)
	require.NoError(t, err, printed)
	return regexp.MustCompile(`couchbase://\S+`).FindString(printed)
}

func readUntilReady(stdout io.Reader) (printed string, err error) {
	for lines := bufio.NewReader(stdout); err == nil && !regexp.MustCompile(`(?m)^Ready\.`).MatchString(printed); {
		var line string
		line, err = lines.ReadString('\n')
		printed += line
	}
	return printed, err
}

func TestSDKsSeeTheFunctionsResult(t *testing.T) {
	url := startDev(t)

	t.Run("gocb", func(t *testing.T) {
		cluster, err := gocb.Connect(url, gocb.ClusterOptions{Username: user, Password: password})
		require.NoError(t, err)
		defer func() { assert.NoError(t, cluster.Close(nil)) }()
		ranges := cluster.Bucket("geoip").DefaultCollection()
		_, err = ranges.Upsert("from-go", plain, &gocb.UpsertOptions{Timeout: time.Minute})
		require.NoError(t, err)
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			stored, err := ranges.Get("from-go", nil)
			require.NoError(t, err)
			var got ipRange
			require.NoError(t, stored.Content(&got))
			assert.Equal(t, enriched, got)
		}, time.Minute, 5*time.Millisecond)
	})

	t.Run("node", func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		node := exec.CommandContext(ctx, "node", "write.mjs", url, user, password)
		node.Stderr = t.Output()
		output, err := node.Output()
		require.NoError(t, err)
		var got ipRange
		require.NoError(t, json.Unmarshal(output, &got))
		assert.Equal(t, enriched, got)
	})
}
