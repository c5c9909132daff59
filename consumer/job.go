package consumer

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"millrace/internal/tasks"
	"millrace/schema"
)

// job names something that a worker process can do, given an order of type O.
type job[O any] string

var jobs = map[string]func(context.Context, *child, json.RawMessage) error{}

// An asker is an order whose job writes an answer.
type asker interface{ hear(answer io.Reader) }

// newJob must set a package-level variable, so that both processes know the job.
func newJob[O any](name string, run func(wanted context.Context, p *child, order O) error) job[O] {
	jobs[name] = func(wanted context.Context, p *child, encoded json.RawMessage) error {
		var order O
		if err := json.Unmarshal(encoded, &order); err != nil {
			return err
		}
		return run(wanted, p, order)
	}
	return job[O](name)
}

// run does the job once, under the function's memory limit. It returns nil, ctx's
// cause or why the process died. When ctx ends, the job has a second to end too.
func (j job[O]) run(ctx context.Context, c *Consumer, function *schema.Function, order O) error {
	d := j.launch(ctx, c, function, order, func(running context.Context) { _ = tasks.Sleep(running, time.Second) })
	if d == nil || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	// A death's own text would read as if the function's worker had ended.
	return errors.New(d.cause)
}

// launch returns nil if the process succeeded. Once wanted ends, it is asked to stop, and killed when drain returns.
func (j job[O]) launch(wanted context.Context, c *Consumer, function *schema.Function, order O, drain func(running context.Context)) *death {
	limit := uint64(function.Settings.Int("memory_limit")) << 20
	executable, err := os.Executable()
	if err != nil {
		return stillborn(err)
	}
	file, remove, err := newSlateFile()
	if err != nil {
		return stillborn(err)
	}
	defer remove()
	slate, err := mapSlate(file)
	if err != nil {
		return stillborn(err)
	}
	defer slate.unmap()
	// The arguments only label the process for ps. Secrets go through the pipe.
	command := exec.Command(executable, string(j), function.PrintedName())
	words := &stderrFilter{out: os.Stderr}
	command.Env, command.Stdout, command.Stderr = append(os.Environ(), workerVariable+"=1"), file, words
	orders, err := command.StdinPipe()
	if err != nil {
		return stillborn(err)
	}
	if err := command.Start(); err != nil {
		return stillborn(err)
	}
	// A worker that cannot be written to has exited, and Wait says why.
	_ = json.NewEncoder(orders).Encode(startOrder[O, any]{string(j), order, c.Connections, limit})

	running, exited := context.WithCancel(context.Background())
	go func() {
		defer exited()
		_ = command.Wait() // ProcessState has the outcome.
	}()
	defer context.AfterFunc(wanted, func() {
		_, _ = io.WriteString(orders, stopOrder)
		drain(running)
		_ = command.Process.Kill()
	})()
	tooLarge := awaitExcess(running, command.Process.Pid, limit)
	_ = command.Process.Kill()
	<-running.Done()
	if command.ProcessState.Success() {
		if asker, ok := any(order).(asker); ok {
			asker.hear(io.NewSectionReader(file, int64(slateBytes), int64(limit)))
		}
		return nil
	}
	return examine(command.ProcessState, tooLarge, limit, words.last, slate)
}

const (
	// fastestGrowth is about as many bytes as a process can touch in a second.
	fastestGrowth                          = 2 << 30
	shortestCheck, checkStep, longestCheck = 10 * time.Millisecond, 100 * time.Millisecond, 500 * time.Millisecond
)

// awaitExcess reports true once a process has more than limit bytes resident, or false when running ends.
// It looks from outside, since a handler can stall every goroutine of its own process.
func awaitExcess(running context.Context, pid int, limit uint64) bool {
	for wait := shortestCheck; tasks.Sleep(running, wait) == nil; {
		used, err := resident(pid)
		if err != nil {
			continue // It has just exited.
		}
		if used > limit {
			return true
		}
		safe := time.Duration(float64(limit-used) / fastestGrowth * float64(time.Second))
		// Whole steps let the checks of all workers fall together.
		wait = tasks.UntilTick(min(max(safe.Truncate(checkStep), min(safe, checkStep), shortestCheck), longestCheck))
	}
	return false
}

// resident is what memory_limit bounds.
func resident(pid int) (bytes uint64, err error) {
	memory, err := (&process.Process{Pid: int32(pid)}).MemoryInfo()
	if err != nil {
		return 0, err
	}
	return memory.RSS, nil
}
