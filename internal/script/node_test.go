package script

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

var seeds = flag.Uint64("seeds", 1, "how many seeds the comparisons with Node take")

// nodeCase is a function and the documents that its OnUpdate is called with.
type nodeCase struct {
	Code      string
	Documents []string
	// Meta is JSON.
	Meta string
}

// askNode runs every case in one Node process, and returns an outcome for each document.
func askNode(t *testing.T, zone string, cases []nodeCase) (outcomes [][]outcome) {
	t.Helper()
	if _, err := exec.LookPath("node"); err != nil && os.Getenv("CI") == "" {
		t.Skip("this test compares with Node, which is not installed")
	}
	input, err := json.Marshal(cases)
	require.NoError(t, err)
	node := exec.CommandContext(t.Context(), "node", "testdata/oracle.js")
	node.Env = append(os.Environ(), "TZ="+zone, "LC_ALL=en_US.UTF-8")
	node.Stdin, node.Stderr = bytes.NewReader(input), os.Stderr
	output, err := node.Output()
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(output, &outcomes))
	require.Len(t, outcomes, len(cases))
	return outcomes
}
