// Command bench measures millrace against baselines in the same run.
// docs/performance.md describes each case. It needs Linux, Node for the drain cases, and PostgreSQL for its own.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"

	"millrace/internal/testbed"
)

type benchCase struct {
	name string
	run  func(context.Context, *rig) (result, error)
}

var cases = slices.Concat([]benchCase{
	{"drain-transform", drainTransform.run},
	{"drain-transform-bento", drainForBento.againstBento},
	{"drain-singles", drainSingles.run},
	{"drain-filter", drainFilter.run},
	{"drain-enrich", drainEnrich},
	{"drain-walk-bento", drainWalk.againstBento},
	{"backfill-enrich", backfillEnrich},
	{"live-enrich", liveEnrich},
	{"replay", replay},
	{"dead-letters", deadLetters},
	{"timer-create", sandboxTimers.create},
	{"timer-fire", sandboxTimers.fire},
	{"timer-lateness", sandboxTimers.lateness},
	{"latency", latencyCase{functions: 1, writesPerSecond: 5000}.run},
	{"latency-20", latencyCase{functions: 20, writesPerSecond: 1000}.run},
	{"idle", idle},
	{"admin", admin},
	{"deploy", deploy},
	{"scale-out", scaleOut},
}, postgresCases, growthCases, callCases())

// slowCases run only when they are named.
var slowCases = []benchCase{{"backfill-scale", backfillScale}}

func main() {
	testbed.RunChildIfAsked()
	asJSON := flag.Bool("json", false, "print one JSON object a line")
	scale := flag.Float64("scale", 1, "multiply each case's amount of work")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, flag.Args(), *scale, *asJSON)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, names []string, scale float64, asJSON bool) error {
	offered := cases
	if len(names) > 0 {
		offered = slices.Concat(cases, slowCases)
	}
	var known []string
	for _, c := range offered {
		known = append(known, c.name)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return fmt.Errorf("no case is named %q: put flags first, and choose from %s", name, strings.Join(known, ", "))
		}
	}
	for _, c := range offered {
		if len(names) > 0 && !slices.Contains(names, c.name) {
			continue
		}
		r, err := c.measure(ctx, scale)
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		if !asJSON {
			fmt.Println(r)
		} else if err := json.NewEncoder(os.Stdout).Encode(r); err != nil {
			return err
		}
	}
	return nil
}

func (c benchCase) measure(ctx context.Context, scale float64) (r result, err error) {
	rig, err := newRig(ctx, scale)
	if err != nil {
		return r, err
	}
	r, err = c.run(ctx, rig)
	r.Name = c.name
	return r, errors.Join(err, rig.close())
}
