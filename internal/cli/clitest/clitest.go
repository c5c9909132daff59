// Package clitest runs the command line inside a test. A test that starts dev
// needs a TestMain that first calls stack.RunWorkerIfAsked.
package clitest

import (
	"context"
	"encoding/json"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"millrace/internal/cli"
)

const patience = time.Minute

// Shell runs commands on one data folder.
type Shell struct {
	T *testing.T
	// Dir is given as --dir, unless it is empty.
	Dir string
	Env map[string]string
}

// New returns a Shell with a data folder of its own.
func New(t *testing.T) Shell { return Shell{T: t, Dir: t.TempDir()} }

// Result is how a command ended.
type Result struct {
	Status         int
	Stdout, Stderr string
}

func (s Shell) run(ctx context.Context, process cli.Process, args []string) int {
	if s.Dir != "" {
		args = append([]string{"--dir", s.Dir}, args...)
	}
	process.Getenv = func(name string) string { return s.Env[name] }
	return cli.Run(ctx, args, process)
}

// Try runs a command with the given standard input.
func (s Shell) Try(stdin string, args ...string) Result {
	ctx, cancel := context.WithTimeout(s.T.Context(), patience)
	defer cancel()
	var stdout, stderr output
	status := s.run(ctx, cli.Process{Stdin: strings.NewReader(stdin), Stdout: &stdout, Stderr: &stderr}, args)
	return Result{status, stdout.String(), stderr.String()}
}

// Pipe runs a command that must succeed, and returns its standard output.
func (s Shell) Pipe(stdin string, args ...string) string {
	s.T.Helper()
	result := s.Try(stdin, args...)
	require.Zero(s.T, result.Status, "%q: %s", args, result.Stderr)
	return result.Stdout
}

// Run is Pipe with no input.
func (s Shell) Run(args ...string) string {
	s.T.Helper()
	return s.Pipe("", args...)
}

// Fail runs a command that must fail, and returns its standard error.
func (s Shell) Fail(args ...string) string {
	s.T.Helper()
	result := s.Try("", args...)
	require.NotZero(s.T, result.Status, "%q: %s", args, result.Stdout)
	return result.Stderr
}

// JSON runs a command with --json and decodes what it prints.
func (s Shell) JSON(into any, args ...string) {
	s.T.Helper()
	require.NoError(s.T, json.Unmarshal([]byte(s.Run(append(args, "--json")...)), into))
}

// Job is a command that runs until it is stopped, at the latest when the test ends.
type Job struct {
	t      *testing.T
	output output
	cancel context.CancelFunc
	done   chan struct{}
	status int
	// seen is how much of the output Expect has passed.
	seen int
}

// Start runs a command in the background.
func (s Shell) Start(args ...string) *Job {
	ctx, cancel := context.WithCancel(context.Background())
	job := &Job{t: s.T, cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(job.done)
		job.status = s.run(ctx, cli.Process{Stdin: strings.NewReader(""), Stdout: &job.output, Stderr: &job.output}, args)
	}()
	s.T.Cleanup(job.Stop)
	return job
}

// Dev starts dev on free ports, and returns once it is ready.
func (s Shell) Dev(args ...string) *Job {
	s.T.Helper()
	job := s.Start(append([]string{"dev", "--listen", "127.0.0.1:0", "--kv-listen", "127.0.0.1:0"}, args...)...)
	job.Expect("Ready.")
	return job
}

// Expect waits until the job prints text, after whatever was last expected.
func (j *Job) Expect(text string) {
	j.t.Helper()
	deadline := time.After(patience)
	for over := false; ; {
		if at := strings.Index(j.Output()[j.seen:], text); at >= 0 {
			j.seen += at + len(text)
			return
		}
		require.False(j.t, over, "no %q in:\n%s", text, j.Output())
		select {
		case <-time.After(5 * time.Millisecond):
		case <-j.done:
			over = true
		case <-deadline:
			over = true
		}
	}
}

// Output is all that the job has printed, on either stream.
func (j *Job) Output() string { return j.output.String() }

// Stop interrupts the job, which must then succeed. It may be repeated.
func (j *Job) Stop() {
	j.cancel()
	<-j.done
	require.Zero(j.t, j.status, j.Output())
}

type output struct {
	mutex sync.Mutex
	text  strings.Builder
}

func (o *output) Write(chunk []byte) (int, error) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return o.text.Write(chunk)
}

func (o *output) String() string {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return o.text.String()
}
