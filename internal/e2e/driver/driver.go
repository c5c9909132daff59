// Package driver runs functions on a stack for the end-to-end tests, whatever its stores are.
package driver

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"millrace/internal/deployment"
	"millrace/internal/lifecycle"
	"millrace/internal/stack"
	"millrace/schema"
)

// Patience is how long a test waits for one thing.
const Patience = time.Minute

// Driver fails its test on any error.
type Driver struct {
	*stack.Stack
	Ctx       context.Context
	Functions *lifecycle.Service
	t         testing.TB
}

// New returns a driver whose calls end with ctx.
func New(ctx context.Context, t testing.TB, s *stack.Stack) Driver {
	return Driver{Stack: s, Ctx: ctx, Functions: lifecycle.New(s.Catalog, s.Store, s.Deployments), t: t}
}

// Setting is an edit of a definition.
func Setting(name string, value any) func(*schema.Function) {
	return func(fn *schema.Function) { fn.Settings[name] = value }
}

// Until polls for as long as Patience.
func (d *Driver) Until(what string, reached func() bool) {
	d.t.Helper()
	for deadline := time.Now().Add(Patience); !reached(); time.Sleep(5 * time.Millisecond) {
		require.True(d.t, time.Now().Before(deadline), "gave up waiting until %s", what)
	}
}

// Move begins a transition and waits for its end.
func (d *Driver) Move(name string, op lifecycle.Operation, to schema.State) {
	d.t.Helper()
	require.NoError(d.t, d.Functions.Begin(d.Ctx, name, op))
	d.Await(name, to)
}

// Await returns once the function has the state.
func (d *Driver) Await(name string, state schema.State) {
	d.t.Helper()
	d.Until(fmt.Sprint(name, " is ", state), func() bool { return d.Record(name).State == state })
}

// Record reads the function from the catalog.
func (d *Driver) Record(name string) *schema.FunctionRecord {
	d.t.Helper()
	record, err := d.Functions.Get(d.Ctx, name)
	require.NoError(d.t, err)
	return record
}

// Progress is as of the last checkpoints.
func (d *Driver) Progress(name string) deployment.Progress {
	d.t.Helper()
	progress, err := d.Deployments.Progress(d.Ctx, d.Record(name))
	require.NoError(d.t, err)
	return progress
}

// Wait returns the counters once all changes so far are handled.
func (d *Driver) Wait(name string) schema.Counters {
	d.t.Helper()
	require.NoError(d.t, d.Deployments.Wait(d.Ctx, d.Record(name)))
	return d.Progress(name).Counters
}

// Logged returns the function's log lines without their time and level. A line that log() did not begin is empty.
func (d *Driver) Logged(name string) (lines []string) {
	d.t.Helper()
	text, _, err := d.Deployments.TailLog(d.Ctx, d.Record(name), 1<<30)
	require.NoError(d.t, err)
	for line := range strings.Lines(string(text)) {
		_, message, _ := strings.Cut(line, " [INFO] ")
		lines = append(lines, strings.TrimSpace(message))
	}
	return lines
}
