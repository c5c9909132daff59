// Package functest runs a function offline against cases, each in a worker process with no
// connections. docs/testing.md describes the cases. The executable must call stack.RunWorkerIfAsked.
package functest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"millrace/consumer"
	"millrace/schema"
)

const (
	// DefaultTimeout is for one invocation. A handler's own execution_timeout is meant for real stores.
	DefaultTimeout = 5 * time.Second
	// timeoutsPerCase bounds a whole case.
	timeoutsPerCase = 12
)

// Suite is a function with its cases.
type Suite struct {
	function schema.Function
	cases    []testCase
	bounded  bool
}

// Result is how one case went.
type Result struct {
	Function string `json:"function"`
	Name     string `json:"name"`
	// Place is file:line:column.
	Place    string    `json:"place"`
	Passed   bool      `json:"passed"`
	Failures []Failure `json:"failures"`
	// Logs are the first lines that the function printed.
	Logs []string `json:"logs"`
}

// Failure is a difference, or else what stopped a case.
type Failure struct {
	Place string `json:"place"`
	// What is the path of the difference, such as writes[0].doc.total, or the cause.
	What string `json:"what"`
	// Expected and Actual are JSON. Either is empty if there is no such value.
	Expected string `json:"expected,omitempty"`
	Actual   string `json:"actual,omitempty"`
}

type order struct {
	Function schema.Function
	Case     testCase
}

var playApart = consumer.NewOfflineJob("test", play)

// Run runs the cases whose names are chosen, and returns their results in order. A timeout of 0 is DefaultTimeout.
func (s *Suite) Run(ctx context.Context, timeout time.Duration, chosen func(name string) bool) ([]Result, error) {
	timeout = max(cmp.Or(timeout, DefaultTimeout), time.Second)
	fn := s.function
	fn.Settings = maps.Clone(fn.Settings)
	for _, name := range []string{"execution_timeout", "on_deploy_timeout"} {
		fn.Settings[name] = float64(min(fn.Settings.Int(name), int64(timeout/time.Second)))
	}
	results := make([]Result, 0, len(s.cases))
	var running errgroup.Group
	if running.SetLimit(runtime.GOMAXPROCS(0)); s.bounded {
		running.SetLimit(boundedAtOnce)
	}
	for _, c := range s.cases {
		if !chosen(c.Name) {
			continue
		}
		results = append(results, Result{})
		result := &results[len(results)-1]
		running.Go(func() error {
			if *result = runCase(ctx, order{fn, c}, timeoutsPerCase*timeout); s.bounded {
				result.shorten()
			}
			return context.Cause(ctx)
		})
	}
	return results, running.Wait()
}

func runCase(ctx context.Context, o order, limit time.Duration) Result {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, errors.New("it took more than "+limit.String()))
	defer cancel()
	result, err := Result{}, context.Cause(ctx)
	if err == nil {
		result, err = playApart(ctx, &o.Function, o)
	}
	if err != nil {
		result = Result{Failures: []Failure{{Place: o.Case.Place, What: fmt.Sprint("the case was stopped: ", err)}}, Logs: []string{}}
	}
	result.Function, result.Name, result.Place, result.Passed = o.Function.PrintedName(), o.Case.Name, o.Case.Place, len(result.Failures) == 0
	return result
}
