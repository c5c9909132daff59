package main

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"

	"millrace/schema"
)

// callCase has a function make one call for each event of a backlog. Its baseline
// makes the same calls from Go, with no events and no JavaScript.
type callCase struct {
	name string
	// code throws unless its call had the right result.
	code string
	// prepare may edit the function, and returns the baseline's nth call.
	prepare func(context.Context, *rig, *schema.Function, load) (bareCall, error)
	// width is how many calls the function and the baseline each keep in flight.
	width int
}

type bareCall func(n int, body []byte) error

// load is a number of documents of one size.
type load struct {
	name        string
	count, size int
}

var loads = []load{{"small", 100_000, 300}, {"large", 10_000, 32_000}}

func callCases() (all []benchCase) {
	for _, c := range append(accessorCases, curlCase, queryCase) {
		for _, l := range loads {
			all = append(all, benchCase{c.name + "-" + l.name, func(ctx context.Context, r *rig) (result, error) {
				return c.run(ctx, r, load{l.name, r.scaled(l.count), l.size})
			}})
		}
	}
	return all
}

func (c callCase) run(ctx context.Context, r *rig, l load) (result, error) {
	fn := define(`function OnUpdate(doc, meta) {` + strings.TrimSpace(c.code) + `}`)
	fn.Settings = schema.Settings{"worker_count": c.width, "cpp_worker_thread_count": 1}
	bare, err := c.prepare(ctx, r, &fn, l)
	if err != nil {
		return result{}, err
	}
	ours, err := r.drain(ctx, fn, l.count, l.size)
	if err != nil {
		return result{}, err
	}
	bodies := make([][]byte, l.count)
	for n := range bodies {
		bodies[n] = document(n, l.size)
	}
	baseline, err := meter(ctx, l.count, func() error {
		return inParallel(c.width, l.count, func(n int) error { return bare(n, bodies[n]) })
	})
	if err != nil {
		err = fmt.Errorf("baseline: %w", err)
	}
	return against(ours, baseline), err
}

// inParallel calls do with each number below count.
func inParallel(width, count int, do func(n int) error) error {
	var group errgroup.Group
	for first := range width {
		group.Go(func() (err error) {
			for n := first; n < count && err == nil; n += width {
				err = do(n)
			}
			return err
		})
	}
	return group.Wait()
}
