package faulttest

import (
	"cmp"
	"context"
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/testbed"
)

var (
	seed     = flag.Uint64("seed", 1, "the seed of the writes and the faults; 0 picks one")
	faults   = flag.Int("faults", 0, "how many faults to cause, in place of -duration")
	duration = flag.Duration("duration", 30*time.Second, "how long to cause faults")
	rate     = flag.Int("rate", 100, "writes a second")
	nodes    = flag.Int("nats", 3, "NATS nodes")
	slow     = flag.Bool("slow", false, "also wait out the loss of each NATS node")
	keep     = flag.String("keep", "", "a folder in which to leave the cluster's data and log")
)

func TestMain(m *testing.M) {
	testbed.RunChildIfAsked()
	os.Exit(m.Run())
}

func start(t *testing.T, o testbed.Options) *Trial {
	t.Helper()
	o.Dir = t.TempDir()
	if *keep != "" {
		o.Dir = filepath.Join(*keep, t.Name())
		require.NoError(t, os.MkdirAll(o.Dir, 0o700))
	}
	if o.Source == nil {
		source, err := testbed.OpenSandbox(o.Dir, 64)
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, source.Close()) })
		o.Source = source
	}
	t.Cleanup(func() {
		if log, err := os.ReadFile(filepath.Join(o.Dir, testbed.LogName)); err == nil && t.Failed() && *keep == "" {
			t.Logf("the end of the cluster's log:\n%s", log[max(0, len(log)-16<<10):])
		}
	})
	trial, err := Start(t.Context(), o)
	require.NoError(t, err)
	t.Cleanup(trial.Close)
	return trial
}

// check fails the test if the cluster did not settle, or broke a promise.
func check(t *testing.T, trial *Trial, seed uint64, disturb func(context.Context) error) Totals {
	t.Helper()
	history, err := trial.UnderLoad(t.Context(), seed, *rate, disturb)
	require.NoError(t, err, "seed %d, faults:\n%s", seed, history.Schedule())
	// The checker takes any exit of a worker for a fault, so it would excuse what a bug's crash repeats.
	for _, f := range history.Faults {
		assert.NotRegexp(t, "panic: |fatal error: |MiB of memory|a built-in", f.Target, "a worker crashed")
	}
	violations := history.Check()
	t.Logf("seed %d: %+v", seed, history.Totals())
	if len(violations) > 0 {
		t.Fatalf("seed %d, faults:\n%s%s", seed, history.Schedule(), history.Explain(violations))
	}
	return history.Totals()
}

func TestPromisesHoldUnderFaults(t *testing.T) {
	trial := start(t, testbed.Options{NATS: *nodes, Producers: 2, Consumers: 3, Schedulers: 2})
	plan := Plan{Seed: cmp.Or(*seed, rand.Uint64()), Faults: *faults, Duration: *duration}
	totals := check(t, trial, plan.Seed, func(ctx context.Context) error { return trial.Disturb(ctx, plan) })
	for what, count := range map[string]int{"faults": totals.Faults, "runs": totals.Runs, "firings": totals.Firings, "dead letters": totals.Letters} {
		assert.Positive(t, count, what)
	}
}
