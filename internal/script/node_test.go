package script

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/dop251/goja"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/script/document"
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

// likeNode rounds the numbers that a write keeps exact, respells the rest of each
// written document, and keeps only the class of an error.
func likeNode(seen outcome) outcome {
	for key, text := range seen.Docs {
		codec := document.NewCodec(goja.New(), false)
		seen.Docs[key] = string(codec.AppendStringified(nil, codec.Parse(text)))
	}
	seen.Failure, _, _ = strings.Cut(seen.Failure, ":")
	return seen
}

func TestViewsAndPlainObjectsMatchNode(t *testing.T) {
	meta := run(t, updating(`log(meta)`), `{}`).logs[0]
	var handlers, lazy, invocations, differences int
	for seed := range *seeds {
		g := newGenerator(seed)
		bodies := slices.Concat(viewHandlers, plainHandlers)
		for range 60 {
			bodies = append(bodies, g.edits(), g.uses(false), g.uses(true))
		}
		cases := make([]nodeCase, len(bodies))
		for i, body := range bodies {
			cases[i] = nodeCase{Code: updating(body), Meta: meta}
			for range 20 {
				cases[i].Documents = append(cases[i].Documents, g.document())
			}
		}
		for i, outcomes := range askNode(t, "UTC", cases) {
			program := compile(t, cases[i].Code)
			fast, _ := start(t, program)
			plain := startPlain(t, cases[i].Code)
			if handlers++; program.plan.views {
				lazy++
			}
			for j, want := range outcomes {
				want.Failure, _, _ = strings.Cut(want.Failure, ":")
				change := mutation(cases[i].Documents[j])
				seen := observe(t, plain, change)
				invocations++
				if !assert.Equal(t, seen, observe(t, fast, change), "plain and lazy: %s\non %s", bodies[i], change.Body) ||
					!assert.Equal(t, want, likeNode(seen), "Node and plain: %s\non %s", bodies[i], change.Body) {
					differences++
					require.Less(t, differences, 25)
					break
				}
			}
		}
	}
	t.Logf("%d handlers, %d of them lazy, %d invocations", handlers, lazy, invocations)
	assert.Greater(t, lazy, handlers/2)
}
