// Package sdk runs the enrichment example with Couchbase's official SDKs as the
// application, and manages functions through them. It is a module of its own, so that millrace does not depend on them.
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
	"sync"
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

// start runs millrace until the test ends, and returns the address that it prints before it is ready.
func start(t *testing.T, binary, address string, env []string, args ...string) string {
	server := exec.Command(binary, args...)
	server.Env = append(append(os.Environ(), "MILLRACE_PASSWORD="+password), env...)
	output, err := server.StdoutPipe()
	require.NoError(t, err)
	server.Stderr = server.Stdout
	require.NoError(t, server.Start())
	lines := bufio.NewReader(output)
	printed, err := readUntilReady(lines)
	var copying sync.WaitGroup
	copying.Go(func() { _, _ = io.Copy(t.Output(), lines) })
	t.Cleanup(func() {
		assert.NoError(t, server.Process.Signal(os.Interrupt))
		copying.Wait()
		assert.NoError(t, server.Wait())
	})
	require.NoError(t, err, printed)
	return "couchbase://" + regexp.MustCompile(address + `(\S+)`).FindStringSubmatch(printed)[1]
}

func readUntilReady(lines *bufio.Reader) (printed string, err error) {
	for err == nil && !regexp.MustCompile(`(?m)^Ready\.|msg=ready`).MatchString(printed) {
		var line string
		line, err = lines.ReadString('\n')
		printed += line
	}
	return printed, err
}

func TestSDKs(t *testing.T) {
	dir := t.TempDir()
	binary := filepath.Join(dir, "millrace")
	output, err := exec.Command("go", "-C", "../..", "build", "-o", binary, "./cmd/millrace").CombinedOutput()
	require.NoError(t, err, "%s", output)
	sandbox := start(t, binary, "couchbase://", nil, "dev", "../../examples/enrich/enrich.json",
		"--dir", filepath.Join(dir, "dev"), "--listen", "127.0.0.1:0", "--kv-listen", "127.0.0.1:0")

	t.Run("see the function's result", func(t *testing.T) { seeTheResult(t, sandbox) })
	t.Run("manage dev", func(t *testing.T) { manageFunctions(t, sandbox) })
	serve := func(t *testing.T, env ...string) string {
		t.Parallel()
		return start(t, binary, " kv=", append(env,
			"MILLRACE_CLUSTERS_0_URL="+sandbox, "MILLRACE_CLUSTERS_0_USER="+user, "MILLRACE_CLUSTERS_0_PASSWORD="+password,
			"MILLRACE_API_LISTEN=127.0.0.1:0", "MILLRACE_API_KV_LISTEN=127.0.0.1:0", "MILLRACE_HEALTH_LISTEN=127.0.0.1:0",
		), "serve", "all", "--dir", t.TempDir())
	}
	t.Run("manage serve", func(t *testing.T) { manageFunctions(t, serve(t)) })
	t.Run("manage serve over TLS", func(t *testing.T) {
		certFile, keyFile := selfSigned(t)
		manageFunctions(t, trusting(serve(t, "MILLRACE_API_CERT_FILE="+certFile, "MILLRACE_API_KEY_FILE="+keyFile), certFile))
	})
}

func seeTheResult(t *testing.T, url string) {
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
